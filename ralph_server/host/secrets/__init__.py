"""Knowing secrets by value, masking them, and keeping them out of commits. Start at `redactor`."""
