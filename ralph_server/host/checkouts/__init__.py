"""Private copies of a project under the state folder, each of which can be set to any tree.

`pool` lends one, `tree_files` writes a snapshot into it, `other_files` adds what no snapshot holds,
and `git_folder` makes it a repository. `commit_files` then turns it into a clone of a commit.
The user's folder is only read.
"""
