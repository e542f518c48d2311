"""What rounds do to ignored files, which no snapshot holds, and taking that back."""
