"""A run's own branch, and its own folder beside the user's.

`branches.start` or `creation.create` begins one, `commits` adds to it, and `removal` ends it. The
user's HEAD, index, stash and other branches are only read. Every failure is a `Refusal`.
"""
