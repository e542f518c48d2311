"""Running a goal. Read `outer_loop.py`, then `round.py`. It knows no editor."""
