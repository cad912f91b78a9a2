"""Warnings about a timeline, and the result of `check`. Diagnostics never change the result of a query."""
