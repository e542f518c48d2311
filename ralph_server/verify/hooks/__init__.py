"""Running the repository's git hooks on a commit that has yet to be made, in the checkout."""
