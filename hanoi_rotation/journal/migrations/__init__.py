"""The converters that read journals of legacy formats. They never modify the file."""
