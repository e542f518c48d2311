"""A run's files: snapshots, who changed what, and moving them for an undo."""
