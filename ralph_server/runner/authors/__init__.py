"""Whose change it is: a round's, the user's, or nobody's, as after a pull."""
