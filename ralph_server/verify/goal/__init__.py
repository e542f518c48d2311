"""What shows that the goal was met."""
