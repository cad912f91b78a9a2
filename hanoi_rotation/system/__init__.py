"""Access to the host: files, locks, mounts, the time zone, and the installed holiday data."""
