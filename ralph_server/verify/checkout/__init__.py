"""Running checks on any tree, in a private copy of the project. The user's files never move."""
