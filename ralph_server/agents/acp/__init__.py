"""Any agent that speaks the Agent Client Protocol, and presets for some of them."""
