"""Single-arm trials and reliability demonstrations, which compare one rate with a fixed value."""
