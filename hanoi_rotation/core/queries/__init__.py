"""Read-only queries on a timeline, such as which medium may be written and which restore points exist."""
