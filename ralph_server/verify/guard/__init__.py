"""The test guard: do the starting tests pass on today's code?"""
