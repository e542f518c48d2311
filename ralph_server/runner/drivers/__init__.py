"""One driver for each kind of run. A plan's is in `runner/plan`."""
