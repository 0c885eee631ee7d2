"""One module for each kind of data source. Each provides a `Header` and computes a `Summary`."""
