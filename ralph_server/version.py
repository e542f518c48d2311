__version__ = "0.1.0"
PROTOCOL_VERSION = 1
"""Of the `ralph/*` methods. It changes only if an old client would break."""
