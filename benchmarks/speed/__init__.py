"""The figures of docs/speed.md, and more."""
