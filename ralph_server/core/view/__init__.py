"""A run as the user sees it. Everything is worded here, once for every client."""
