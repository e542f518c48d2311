"""Plans in JSON, JSON Lines and YAML."""
