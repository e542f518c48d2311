"""A run's branch and worktree: making them, setting them up and committing to them."""
