"""What runs inside the user's Python: 3.8 or later, with the standard library only.

`ralph_server/ecosystems/reports/reporter.py` has the format of the reports.
"""
