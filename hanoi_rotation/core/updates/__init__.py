"""Builds the journal records for an event or a config edit, and describes their effect."""
