"""Finding, in a sample of rows, a column that is computed from others.

Correlation on a few rows proposes formulas, and one counts only if it gives the column to within
the rounding of the cells. So columns that merely agree closely, as sensors do, are left alone.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadfit._types import Floats, Integers, Mask

ROWS_TO_PROPOSE = 32
LIKELY = 0.9  # the squared correlation that proposes a formula
PER_FORM, MOST_PROPOSED = 3, 200
# Bounds the triples of columns that are tried. Beyond it, a formula's second column must stand
# near its first, or near its result.
MOST_TRIPLES, MOST_PAIRS = 1_000_000, 40_000
MOST_SUMMED = 60
FEWEST_VALUES = 10
EXCEPTIONS = 0.05  # the share of rows that may break a formula, as after a division by 0
COARSEST = 0.2  # in standard deviations: a column rounded further could be anything


class Form(NamedTuple):
    text: str
    compute: Callable[..., Floats]
    # The constants that may come with it: 1 is a factor, as for a percentage, and 2 adds a term.
    constants: int


OF_ONE = [
    Form("{}", lambda a: a, 2),
    Form("log({})", np.log, 2),
    Form("log(1 + {})", np.log1p, 2),
    Form("{}²", np.square, 1),
    Form("{}³", lambda a: a**3, 1),
    Form("√{}", np.sqrt, 1),
    Form("1 / {}", lambda a: 1 / a, 1),
    Form("exp({})", np.exp, 1),
    Form("10^{}", lambda a: 10**a, 1),
]
OF_TWO = [
    Form("{0} + {1}", lambda a, b: a + b, 0),
    Form("{0} − {1}", lambda a, b: a - b, 0),
    Form("{1} − {0}", lambda a, b: b - a, 0),
    Form("{0} × {1}", lambda a, b: a * b, 1),
    Form("{0} / {1}", lambda a, b: a / b, 1),
    Form("{1} / {0}", lambda a, b: b / a, 1),
    Form("{0} / {1}²", lambda a, b: a / (b * b), 1),
    Form("{1} / {0}²", lambda a, b: b / (a * a), 1),
    Form("log({0} / {1})", lambda a, b: np.log(a / b), 1),
]


class Formula(NamedTuple):
    result: int
    form: Form
    sources: tuple[int, ...]


Proposals = Iterator[tuple[float, Formula]]


class Sample:
    """Some rows of numeric columns, with NaN where a cell is not as it was recorded."""

    def __init__(self, cells: Floats) -> None:
        self.cells = cells
        self._roundings: dict[int, Floats] = {}

    def formulas(self, results: Integers, sources: Integers) -> Iterator[Formula]:
        """Those that give one of `results` from one of `sources`, and perhaps other columns."""
        with np.errstate(all="ignore"):
            proposed = [
                *self._of_one(results, sources),
                *self._of_two(results, sources),
                *self._sums(results, sources),
            ]
        proposed.sort(key=lambda pair: -round(pair[0], 9))  # of equals, the simplest comes first
        return (
            each
            for _, each in proposed[:MOST_PROPOSED]
            if self._holds(each) and self._needs_all(each)
        )

    def derived(self, formula: Formula) -> int:
        """Which column of a formula was computed, since c = a / b is also a = b × c.

        Computing lengthens numbers. Failing that, it is the one that a formula gives to the last
        bit, and then the one that was added to the table last.
        """
        members = {formula.result, *formula.sources}

        def rank(column: int) -> tuple[bool, bool, int]:
            cells, others = self.cells[:, column], self.cells[:, sorted(members - {column})].T
            forms = {1: OF_ONE, 2: OF_TWO}.get(len(others), [])
            with np.errstate(all="ignore"):
                equal = any(((f.compute(*others) == cells) | np.isnan(cells)).all() for f in forms)
            return bool((cells % 1 > 0).any()), equal, column

        return max(members, key=rank)

    @cached_property
    def _few(self) -> Floats:
        """The fullest rows, from all over the sample."""
        rows = np.random.default_rng(0).permutation(self.cells)
        return rows[np.argsort(np.isnan(rows).sum(axis=1), kind="stable")[:ROWS_TO_PROPOSE]]

    def _of_one(self, results: Integers, sources: Integers) -> Proposals:
        given, wanted = self._few[:, sources], self._few[:, results]
        for form in OF_ONE:
            likeness = _likeness(form.compute(given), wanted)
            for at in np.flatnonzero(likeness.max(axis=0) > LIKELY):
                best = likeness[:, at].argmax()
                yield likeness[best, at], Formula(results[at], form, (sources[best],))
        likeness = _likeness(np.log(given), np.log(wanted))
        for at in np.flatnonzero(likeness.max(axis=0) > LIKELY):
            source = sources[likeness[:, at].argmax()]
            logs = np.log(self.cells[:, [source, results[at]]])
            logs = logs[np.isfinite(logs).all(axis=1)]
            slope = np.divide(*np.cov(logs.T)[0, ::-1])
            power = np.round(slope * 60) / 60  # halves, thirds, quarters and tenths
            form = Form(f"{{}}^{power:.3g}", lambda a, power=power: a**power, 1)
            yield likeness[:, at].max(), Formula(results[at], form, (source,))

    def _of_two(self, results: Integers, sources: Integers) -> Proposals:
        few, every = self._few, np.arange(self.cells.shape[1])
        most = min(MOST_TRIPLES // len(results), MOST_PAIRS) // len(sources) + 2
        # Standing near a result says the less, the more of them there are.
        distance = np.abs(every[:, None] - results).min(axis=1) + len(results) - 1
        seconds = [np.argsort(np.minimum(np.abs(every - a), distance))[:most] for a in sources]
        first, second = np.repeat(sources, len(seconds[0])), np.concatenate(seconds)
        own = (second[:, None] == results) | (first == second)[:, None]
        for form in OF_TWO:
            likeness = _likeness(form.compute(few[:, first], few[:, second]), few[:, results])
            likeness[own] = 0
            for at in np.flatnonzero(likeness.max(axis=0) > LIKELY):
                for pair in np.argsort(-likeness[:, at])[:PER_FORM]:
                    if (like := likeness[pair, at]) > LIKELY:
                        yield like, Formula(results[at], form, (first[pair], second[pair]))

    def _sums(self, results: Integers, sources: Integers) -> Proposals:
        """Totals of more than two columns."""
        full = self.cells[(np.abs(self.cells) < 1e140).all(axis=1)]
        if not full.shape[1] <= min(MOST_SUMMED, len(full) // 2):
            return
        triangle = np.linalg.qr(full).R
        for result in results:
            others = np.delete(np.arange(full.shape[1]), result)
            signs = np.linalg.lstsq(triangle[:, others], triangle[:, result])[0].round()
            others, signs = others[signs != 0], signs[signs != 0]
            if len(signs) > 2 and (np.abs(signs) == 1).all() and np.isin(others, sources).any():
                text = " ".join("+ {}" if sign > 0 else "− {}" for sign in signs)
                form = Form(text.removeprefix("+ "), lambda *parts, s=signs: s @ parts, 0)
                yield 1.0, Formula(result, form, tuple(others))

    def _needs_all(self, formula: Formula) -> bool:
        """A column is not computed from one that is too small, or too steady, to matter."""
        result, _, sources = formula
        alone = (Formula(result, OF_ONE[0], (source,)) for source in sources)
        return len(sources) == 1 or not any(map(self._holds, alone))

    def _holds(self, formula: Formula) -> bool:
        result, form, sources = formula
        given, wanted = self.cells[:, sources].T, self.cells[:, result]
        with np.errstate(all="ignore"):
            found = form.compute(*given)
            nudges = np.eye(len(sources))[..., None] * list(map(self._rounding, sources))
            inherited = sum(np.abs(form.compute(*(given + nudge)) - found) for nudge in nudges)
            rows = np.flatnonzero(np.abs(found) + np.abs(wanted) + inherited < 1e140)
            # A pair that repeats, such as two zeros, is one piece of evidence.
            rows = rows[np.unique(found[rows] + 1j * wanted[rows], return_index=True)[1]]
            if (
                len(np.unique(found[rows])) < FEWEST_VALUES
                or not np.ptp(given[:, rows], axis=1).all()
            ):
                return False
            found, wanted, own = found[rows], wanted[rows], self._rounding(result)[rows]
            if not np.median(own) < COARSEST * wanted.std():
                return False
            # Whole numbers may be exact, so their rounding must not excuse much.
            factor = wanted.std() / found.std() if form.constants else 1.0
            spread = np.subtract(*np.quantile(wanted, [0.9, 0.1]))
            slack = own + np.minimum(factor * np.asarray(inherited)[rows], spread / 200)
            return _fits(found, wanted, 1.25 * slack + 1e-12 * spread, form.constants)

    def _rounding(self, column: int) -> Floats:
        if column not in self._roundings:
            self._roundings[column] = _half_units(self.cells[:, column])
        return self._roundings[column]


def _half_units(cells: Floats) -> Floats:
    """Half a unit in each cell's last place, if all have so many decimals, or so many digits."""
    sizes = np.where(np.isfinite(cells) & (cells != 0), np.abs(cells), np.nan)

    def coarsest(units: NDArray[Any]) -> Floats:
        """The first row of `units` that divides all cells, as far as float32 would show."""
        counts = sizes / units
        divides = ~(np.abs(counts - counts.round()) > 1.2e-7 * counts).any(axis=1)
        return np.nan_to_num(units[divides.argmax()] * divides.any())

    decimals = coarsest(10.0 ** -np.arange(13)[:, None])
    digits = coarsest(10 ** (np.floor(np.log10(sizes)) - np.arange(2, 8)[:, None]))
    return np.maximum(decimals, digits) / 2 + 1.2e-7 * np.nan_to_num(sizes)


def _fits(found: Floats, wanted: Floats, slack: Floats, constants: int) -> bool:
    design = np.column_stack([found - found.mean() * (constants > 1), np.ones(len(found))])
    design, errors = design[:, :constants], np.abs(wanted - found) / slack
    kept: Mask = np.ones(len(found), bool)
    weight = 1 / np.maximum(slack, np.quantile(slack, 0.1))
    if not np.isfinite(design * weight[:, None]).all():
        return False
    for _ in range(3 * bool(constants)):  # each fit leaves out the worst rows of the last
        fit = np.linalg.lstsq((design * weight[:, None])[kept], (wanted * weight)[kept])[0]
        errors = np.abs(wanted - design @ fit) / slack
        kept = errors <= max(np.quantile(errors, 1 - EXCEPTIONS), 1)
    return bool(np.mean(errors <= 1) >= 1 - EXCEPTIONS)


def _likeness(left: Floats, right: Floats) -> Floats:
    """The squared correlation of each column of `left` with each of `right`, where both are."""
    (a, has_a), (b, has_b) = _standardised(left), _standardised(right)
    n, sum_a, sum_b = has_a.T @ has_b, a.T @ has_b, has_a.T @ b
    spreads = (n * ((a * a).T @ has_b) - sum_a**2) * (n * (has_a.T @ (b * b)) - sum_b**2)
    likeness = (n * (a.T @ b) - sum_a * sum_b) ** 2 / spreads
    return np.where((n >= 5) & (spreads > 1e-9), likeness, 0)


def _standardised(cells: Floats) -> tuple[Floats, Floats]:
    known = np.abs(cells) < 1e140
    cells = np.where(known, cells, 0)
    cells = (cells - cells.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    return cells / np.maximum(np.abs(cells).max(axis=0), 1e-300), known.astype(np.float64)
