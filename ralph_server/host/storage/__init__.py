"""The state folder: journals, ledgers, locks and messages."""
