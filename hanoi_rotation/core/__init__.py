"""The scheduling logic. It has no access to the clock, files or the terminal: its callers pass in what it needs."""
