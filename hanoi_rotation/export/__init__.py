"""Serializers for query results: table, CSV, JSON, iCalendar, HTML and metrics."""
