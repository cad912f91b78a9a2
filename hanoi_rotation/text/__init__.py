"""Formats the core's query results as translated messages, and lays out text for the terminal."""
