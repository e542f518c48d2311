"""Goals and model steps for the demo's project, in which two of three tests fail."""

from ralph_server.demo import project

CHECK = "python3 -m unittest"
OBJECTIVE = "Split a bill without losing a cent"
GOAL = f'/goal {OBJECTIVE} --verify "{CHECK}"'
ORIGINAL = project.FILES["bill.py"]

READ, WRONG_FIX, FALSE_CLAIM, RIGHT_FIX, CLAIM = project.SCRIPT
FIX = (WRONG_FIX, RIGHT_FIX, CLAIM)
"""All in one round."""
