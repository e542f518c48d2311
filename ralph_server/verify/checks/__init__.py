"""Running one check, and reading its result."""
