"""Searching and restoring backed-up files: `find` and `restore`."""
