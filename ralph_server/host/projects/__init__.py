"""How each kind of project runs its tests, read from its files. Nothing here runs anything."""
