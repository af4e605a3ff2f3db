"""Other libraries' trees, read as a `Model` with one `Trees` term."""
