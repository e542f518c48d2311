"""What checks and the guard find, and the rule that compares test results."""
