"""Parsers for cells, numbers, dates, filters and headers."""
