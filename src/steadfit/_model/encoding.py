"""Only for the pickles of release 0.1.0, which name this module."""

from steadfit._pickles import Record

Encoding = Record
