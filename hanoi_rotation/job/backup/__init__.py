"""Creating a backup: `run` with restic, borg or tar, or with a custom command."""
