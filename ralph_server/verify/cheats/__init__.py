"""Finding new source lines that serve the tests and not the task."""
