"""From what the user typed and configured to the spec of a run."""
