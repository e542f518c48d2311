"""What wrappers share: the programs that go and cargo start in place of a test binary.

A wrapper runs inside the check, once for each binary. So it imports no row, as those take far
longer to import than most binaries take to run, and a language's `__init__.py` stays empty.
"""
