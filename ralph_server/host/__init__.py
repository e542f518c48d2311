"""The machine: processes, the journal, snapshots, the lock, settings and task files."""
