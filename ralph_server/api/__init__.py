"""The Python API: a goal run from another program, through the same service as the editors."""
