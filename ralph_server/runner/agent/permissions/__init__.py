"""What an agent may do unasked, and asking the user about the rest."""
