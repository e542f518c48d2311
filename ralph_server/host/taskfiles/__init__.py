"""Reading the files that people write: prompts, plans, budgets and settings."""
