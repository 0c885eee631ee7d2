"""Uploaded files: the picker's preview and suggestions, and the views that need a whole file."""
