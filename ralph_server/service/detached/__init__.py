"""Runs that belong to no editor or terminal, and the process that drives each."""
