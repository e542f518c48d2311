"""Working through a plan file: its items in turn, and its ticks."""
