"""Generic plots of distributions, and the style that all plots share."""
