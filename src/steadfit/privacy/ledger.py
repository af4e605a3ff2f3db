"""The ledger: one privacy budget in a SQLite file, shared by every fit that names it."""

import datetime
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

from steadfit._cards import html_card, text_card
from steadfit._files import atomic_writer
from steadfit._numbers import rounded
from steadfit.exceptions import BudgetExceededError, InputError
from steadfit.privacy.accounting import Budget, rho_for
from steadfit.privacy.balance import Balance, Entry, Units

APPLICATION_ID = 0x53744674  # "StFt"
VERSION = 3
PATIENCE = 120  # seconds to wait for a lock

PAID = "The ledger had already paid for this fit, and is not refunded."
NOT_PAID = "Nothing was spent."
RESTORE = "Check the path, or restore the latest copy."
# A sound ledger must not be replaced by a copy, which would forget what has been spent since.
REMEDIES = {
    sqlite3.SQLITE_FULL: "Make room on its disk.",
    sqlite3.SQLITE_IOERR: "Check that its disk works and has room.",
    sqlite3.SQLITE_BUSY: "Close the program that holds it.",
    sqlite3.SQLITE_READONLY: "Allow writing to it and to its folder.",
    sqlite3.SQLITE_CANTOPEN: "Allow writing to it and to its folder.",
}

# What makes each version of the one before. A new ledger goes through them all.
UPGRADES = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
        "CREATE TABLE budget (epsilon REAL, delta REAL, rho REAL, spent_rho REAL)",
        "CREATE TABLE entries (id INTEGER PRIMARY KEY, time TEXT, what TEXT, unit TEXT, "
        "epsilon REAL, delta REAL, rho REAL)",
    ],
    ["ALTER TABLE entries ADD COLUMN seeded INTEGER"],
    [
        "ALTER TABLE budget ADD COLUMN unit TEXT",
        "ALTER TABLE budget ADD COLUMN n_units INTEGER",
        "ALTER TABLE entries ADD COLUMN label TEXT",
    ],
]
MARKS = {0: False, 1: True, None: None}


class Ledger:
    """A total (epsilon, delta) for one data set. Each fit is debited before it draws any noise.

    The first debit binds the ledger to that fit's unit and number of units, and it refuses others.
    The object holds the path and no balance, so clones, grid searches and other processes all
    pay into the same file. Costs add up in zCDP. A debit is never refunded.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._balance()

    @classmethod
    def create(cls, path: str | os.PathLike[str], *, epsilon: float, delta: float) -> "Ledger":
        """Start a new ledger. An existing file is never replaced."""
        rho = rho_for(epsilon, delta)
        total = float(epsilon), float(delta), rho
        try:
            with (
                atomic_writer(path, replace=False) as draft,
                closing(sqlite3.connect(draft.name, isolation_level=None)) as database,
            ):
                database.execute("PRAGMA journal_mode = OFF")  # a draft needs none
                database.execute("BEGIN")
                _upgrade(database)
                database.execute("INSERT INTO budget VALUES (?, ?, ?, 0, NULL, NULL)", total)
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot write {os.fspath(path)!r}: {error}. Name a folder on a disk that has "
                "room, and whose file locks work."
            ) from None
        except FileExistsError:
            raise InputError(
                f"{os.fspath(path)!r} already exists, and a ledger is never started afresh. "
                "Use it as it is, or choose another name for another data set."
            ) from None
        return cls(path)

    @property
    def epsilon(self) -> float:
        """The total that all fits together may spend, at `delta`."""
        return self._balance().epsilon

    @property
    def delta(self) -> float:
        return self._balance().delta

    @property
    def spent_epsilon(self) -> float:
        """What all fits so far have spent together, at `delta`."""
        return self._balance().spent_epsilon

    @property
    def next_epsilon(self) -> float:
        """The most that one more fit can have, at `delta`."""
        return self._balance().next_epsilon

    @property
    def entries(self) -> tuple[Entry, ...]:
        return self._balance().entries

    def statement(self) -> str:
        """One statement for all the releases so far, for a data protection officer to sign."""
        return self._balance().statement(self.path.name)

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def __str__(self) -> str:
        return text_card(f"Ledger {self.path.name!r}", *self._balance().card())

    def _repr_html_(self) -> str:
        return html_card(f"Ledger {self.path.name!r}", *self._balance().card())

    def _balance(self) -> Balance:
        return LedgerFile(self.path).balance()


class LedgerFile:
    """What steadfit itself does to a ledger: read it whole, and pay from it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def balance(self) -> Balance:
        with self._transaction("DEFERRED") as database:
            return self._read(database)

    @contextmanager
    def paying(
        self, what: str, units: Units, cost: Budget, *, seeded: bool, label: str | None = None
    ) -> Iterator[None]:
        """Record a cost durably and then run the block, or else refuse and change nothing.

        Whatever is raised once the cost is recorded says so.
        """
        position = None
        try:
            with self._transaction("IMMEDIATE") as database:
                balance = self._read(database)
                self._check_data_set(balance.units, units)
                spent = balance.spent_rho + Fraction(cost.rho)
                if spent > Fraction(balance.rho):
                    raise BudgetExceededError(_refusal(self.path, balance, cost.epsilon))
                now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
                costs = cost.epsilon, cost.delta, cost.rho
                entry = Entry(now, what, units.name, *costs, seeded, label)
                _upgrade(database)  # reading leaves an older file as it is
                database.execute(
                    "INSERT INTO entries (time, what, unit, epsilon, delta, rho, seeded, label) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    astuple(entry),
                )
                database.execute(
                    "UPDATE budget SET spent_rho = ?, unit = ?, n_units = ?",
                    (float(spent), *(balance.units or units)),
                )
                position = len(balance.entries)
            yield
        except BaseException as error:
            if position is not None:  # only the file knows whether a commit in doubt went through
                try:
                    paid = entry in self.balance().entries[position : position + 1]
                    error.add_note(PAID if paid else NOT_PAID)
                except InputError:
                    error.add_note("The ledger may have paid for this fit.")
            raise

    def _check_data_set(self, bound: Units | None, units: Units) -> None:
        """No message gives the fit's own number of units, which may be a secret."""
        if bound is None:
            return
        start = f"The ledger {str(self.path)!r} belongs to a data set of"
        if not bound.is_like(units):
            raise InputError(
                f"{start} {bound.kind}, and this fit protects {units.kind}. One total cannot hold "
                f"for both. {NOT_PAID} Keep to the ledger's unit (--unit, groups= or the schema's)."
            )
        if bound.number != units.number:
            raise InputError(
                f"{start} {bound.number:,} {bound.kind}, and this table has another number. Each "
                f"fit publishes its number, so two would tell who was left out. {NOT_PAID} Fit on "
                "the whole table: for a subgroup use where= (--where), and for test scores use "
                "a holdout, not folds. Another data set needs a ledger of its own."
            )

    @contextmanager
    def _transaction(self, locking: str) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            raise InputError(
                f"The ledger {str(self.path)!r} is missing. Restore it or, for a data set that "
                "has never been fitted, start one with `steadfit ledger create`."
            )
        # With its slashes escaped, a UNC path's server is not taken for the URI's authority, which
        # SQLite refuses. The mode never creates the file.
        address = f"file:{quote(os.fsencode(self.path), safe='')}?mode=rw"
        outcome = f"{NOT_PAID} "
        try:
            database = sqlite3.connect(address, timeout=PATIENCE, isolation_level=None, uri=True)
            with closing(database):
                # FULL, and the folder is synced too: else a power cut could revive the journal.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("PRAGMA fullfsync = ON")  # macOS's fsync stops at the disk's cache
                database.execute(f"BEGIN {locking}")
                yield database
                outcome = ""  # a commit that fails may yet have reached the disk
                database.execute("COMMIT")
        except (sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            raise self._unusable(str(error), outcome + REMEDIES.get(code, RESTORE)) from None

    def _read(self, database: sqlite3.Connection) -> Balance:
        identity, version, check = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "quick_check")
        )
        if identity != APPLICATION_ID:
            raise self._unusable("it is damaged, or not a steadfit ledger")
        if version > VERSION:
            raise InputError(f"The ledger {str(self.path)!r} is from a newer steadfit. Upgrade it.")
        totals = database.execute("SELECT * FROM budget").fetchall()
        rows = database.execute("SELECT * FROM entries ORDER BY id").fetchall()
        try:
            ((epsilon, delta, rho, spent_rho, *bound),) = totals
            units = Units(*bound) if bound and rows else None
            entries = (
                Entry(*row[1:7], *map(MARKS.__getitem__, row[7:8]), *row[8:]) for row in rows
            )
            balance = Balance(epsilon, delta, rho, tuple(entries), units)
            # Each amount is stored twice over, so a damaged one cannot pass unnoticed.
            sound = (
                float(balance.spent_rho) == spent_rho <= rho <= rho_for(epsilon, delta) * (1 + 1e-9)
            ) and (units is None or (units.number > 0 and isinstance(units.name, str | None)))
        except (ValueError, TypeError, KeyError, OverflowError):
            sound = False
        if not sound or check != "ok":
            raise self._unusable("it is damaged")
        return balance

    def _unusable(self, cause: str, remedy: str = f"{NOT_PAID} {RESTORE}") -> InputError:
        return InputError(f"The ledger {str(self.path)!r} cannot be used: {cause}. {remedy}")


def _upgrade(database: sqlite3.Connection) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    for statements in UPGRADES[version:]:
        for statement in statements:
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {VERSION}")


def _refusal(path: Path, balance: Balance, epsilon: float) -> str:
    left = balance.next_epsilon
    remedy = "Nothing is left."
    if left > 0:
        remedy = (
            f"At delta {balance.delta:g}, a fit of epsilon {rounded(left, up=False)} still fits."
        )
    return (
        f"The ledger {str(path)!r} cannot pay for a fit of epsilon {epsilon:g}: it has spent "
        f"{rounded(balance.spent_epsilon, up=True)} of {balance.epsilon:g}. {remedy}"
    )
