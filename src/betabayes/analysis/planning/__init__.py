"""Sample sizes, detectable effects and stopping rules."""
