"""Computes, day by day, which medium is written and what each contains.

Start with `media_selection` and `inventory`.
"""
