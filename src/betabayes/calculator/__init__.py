"""The calculator: a local HTTP server that computes all results, and a page that renders them."""
