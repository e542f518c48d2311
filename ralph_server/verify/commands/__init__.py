"""Reading a check's command line: its programs, scripts and settings files."""
