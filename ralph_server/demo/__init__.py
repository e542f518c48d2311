"""The demo and the guides' sample: small projects, and scripted stand-ins for an agent."""
