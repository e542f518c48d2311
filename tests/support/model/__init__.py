"""A scripted model that speaks every API which the agents use, and rejects what they reject."""
