"""Conversion of a TOML file or a Python mapping to validated settings. The entry point is `loader`."""
