"""Merging a run's work with what has changed beside it: `sync`, and an `apply` that conflicts."""
