"""What a private fit took as public, and what it remarked on. All of it may be released."""

import msgspec


class Disclosure(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    unit: str | None = None  # the column that names a person; None if each row is a unit
    n_units: int
    # The noisy number of units that the fit could use, and the noise's standard deviation.
    n_used: tuple[float, float] | None = None
    target_bounds: tuple[float, float] | None = None
    on_ledger: bool = False
    label: str | None = None
    where: tuple[str, ...] = ()  # the conditions on the rows, in words
    notes: tuple[str, ...] = ()
