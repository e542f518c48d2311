"""The commands that need no answer under `ask`. All is by lists: what is not listed is asked."""
