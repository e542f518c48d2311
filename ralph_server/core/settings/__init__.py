"""A run's settings, each declared once in `spec.py`."""
