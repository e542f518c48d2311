"""The built-in agent: a tool loop over a model's HTTP API."""
