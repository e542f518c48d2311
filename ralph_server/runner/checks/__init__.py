"""Asking `verify` for a run's checks and its guard, and recording what comes back."""
