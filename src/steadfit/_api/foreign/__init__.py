"""scikit-learn's own linear models and pipelines, read as a `Model`."""

from steadfit._api.foreign.reading import Reading, read_any

__all__ = ["Reading", "read_any"]
