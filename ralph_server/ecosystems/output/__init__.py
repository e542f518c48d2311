"""Reading failures and counts out of what a check printed."""
