"""Plain data types and text helpers: the settings, the journal records, labels and formatting."""
