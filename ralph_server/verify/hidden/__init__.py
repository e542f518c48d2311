"""Tests that the agent never sees."""
