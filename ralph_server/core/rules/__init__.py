"""Decisions as pure functions: the verdict, parking, claims and allowed commands."""
