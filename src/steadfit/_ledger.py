"""Only for the pickles of release 0.1.0, which name this module."""

from steadfit.privacy.balance import Entry as Entry
from steadfit.privacy.ledger import Ledger as Ledger
