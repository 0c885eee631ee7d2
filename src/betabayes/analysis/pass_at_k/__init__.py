"""The probability that any, or all, of k samples of an item succeed."""
