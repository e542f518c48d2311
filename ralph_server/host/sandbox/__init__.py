"""The sandbox: the places that a policy names, and bubblewrap, which enforces it."""
