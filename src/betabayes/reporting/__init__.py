"""The `Report` type, number formatting, and the text, HTML and JSON renderers."""
