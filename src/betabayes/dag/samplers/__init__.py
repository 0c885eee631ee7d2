"""Random variate generators that NumPy and SciPy lack, and the array type of their log-scale draws."""
