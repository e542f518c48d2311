"""Command lines: which to suggest as checks, and which are harmless."""
