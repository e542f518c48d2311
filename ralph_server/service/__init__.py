"""The requests that editors, the terminal and Python programs make, and the runs they start."""
