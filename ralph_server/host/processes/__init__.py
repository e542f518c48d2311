"""Starting programs, and ending all that they leave running."""
