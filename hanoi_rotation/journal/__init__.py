"""The journal file: parsing its lines, and appending to it."""
