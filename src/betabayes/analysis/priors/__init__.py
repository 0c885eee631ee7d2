"""Named priors, and the summary of an elicited prior."""
