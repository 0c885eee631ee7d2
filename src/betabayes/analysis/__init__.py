"""Functions that turn counts into immutable results."""
