"""The outer loop: the /goal grammar, turns, plans, and control of runs."""
