"""The events of a run, and the values that they hold."""
