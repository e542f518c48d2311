"""Several agents at once: each works in a place of its own, and one queue lands their work."""
