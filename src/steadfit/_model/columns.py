"""Only for the pickles of release 0.1.0, which name this module."""

from steadfit._pickles import Record


class _Column(Record):
    positions = "name", "categories", "missing"


class Boolean(_Column): ...


class Date(_Column): ...


class Number(_Column): ...


class Text(_Column): ...


class Unused(_Column): ...
