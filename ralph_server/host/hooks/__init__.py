"""The repository's git hooks: which are installed, and which files decide what they do."""
