"""Snapshots of a workspace, kept in the state folder. The user's own git data is only read."""
