"""The backup disks: identification, contents, and the commands `label` and `recover`."""
