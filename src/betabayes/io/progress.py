"""The progress of a read, for another thread to display."""

from dataclasses import dataclass


@dataclass
class Progress:
    """The name of the file being read, and the fraction of it that has been read, or 0 if unknown."""

    name: str = ""
    fraction: float = 0.0
