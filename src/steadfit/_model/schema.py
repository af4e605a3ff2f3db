"""Only for the pickles of release 0.1.0, which name this module."""

from steadfit._data.schema import Schema as Schema
from steadfit._pickles import Record


class ColumnFacts(Record):
    positions = "min", "max", "radius", "missing", "categories", "date"
