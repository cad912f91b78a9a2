"""Automatic backups: `label`, `run`, `find`, `restore` and `recover`."""
