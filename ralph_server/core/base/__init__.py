"""What every layer uses: errors, text, amounts and the base of stored models."""
