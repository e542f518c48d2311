"""Keep a coding agent working until your own checks pass."""
