"""Certificates: a model's scores on some rows, and a bound on each under any attack."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from decimal import Decimal
from html import escape
from textwrap import wrap
from typing import Any

import numpy as np

from steadfit._losses.registry import KINDS
from steadfit._names import printable
from steadfit._numbers import percentages, rounded
from steadfit._types import Floats

Line = tuple[str, str]
SEEN = "The fit saw these rows, or many of them, so the figures flatter it."


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(ABC):
    """What no attack within the threat can do to a model on the certified rows.

    A `clean_` field is a score on the rows as they are, and a `worst_case_` or `certified_` one is
    its worst value under attack. A `constant_` field is what the best constant scores there.

    Attributes
    ----------
    rows : the number of rows certified.
    max_shift : the most that an attack can move a prediction, its logarithm under a log link, or
        the log-odds between two classes.
    shift_by_column : the part of that shift that comes from each column, largest first.
    threat : what it covers, as a sentence.
    seen_by_fit : whether these are training rows, or clearly hold some; None if the model cannot
        tell. False does not rule out a few.
    exact_share : the share of the rows whose bound `attack` attains. The bound holds for all.
    """

    rows: int
    max_shift: float
    shift_by_column: dict[str, float]
    threat: str | None = field(default=None, kw_only=True)
    seen_by_fit: bool | None = field(default=None, kw_only=True)
    exact_share: float | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def worst_case_loss(self) -> float:
        """The worst-case mean deviance, or the share of rows not certified correct."""

    @property
    @abstractmethod
    def caution(self) -> str:
        """A sentence if the model does no better than a constant, and else empty."""

    @abstractmethod
    def _figures(self) -> list[Line]: ...

    @property
    def looseness(self) -> str:
        """The end of a sentence that starts "It is exact for", unless that is every row."""
        if self.exact_share in (None, 1):
            return ""
        share = percentages(1, self.exact_share)[1]
        return f"{share} of the rows; for the others the bound holds, but may not be reached"

    def _shift(self) -> str:
        return f"at most {rounded(self.max_shift, up=True)}"

    def _lines(self) -> list[Line]:
        total = sum(self.shift_by_column.values())
        leading = list(self.shift_by_column.items())[:5]
        leading = [(name, shift) for name, shift in leading if shift >= leading[0][1] / 100]
        sources = ", ".join(f"{printable(name)} {shift / total:.0%}" for name, shift in leading)
        return [
            *self._figures(),
            *([("Exact for", self.looseness)] if self.looseness else []),
            ("Largest shift", self._shift()),
            ("Shift comes from", sources or "nowhere: the model uses no column that can be moved"),
        ]

    def to_dict(self) -> dict[str, Any]:
        """The fields that apply, as plain Python values."""
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {
            k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in values if v is not None
        }

    def __repr__(self) -> str:
        lines = [f"  {label:<20}{value}" for label, value in self._lines()]
        seen = [SEEN] if self.seen_by_fit else []
        head = [*seen, f"Certificate on {self.rows:,} rows"]
        threat = [f"Threat: {printable(self.threat)}"] if self.threat else []
        return "\n".join([*head, *lines, *threat, *wrap(self.caution, 96)])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{label}</th><td style="text-align:left">{escape(value)}</td></tr>'
            for label, value in [*self._lines(), ("Threat", printable(self.threat or ""))]
            if value
        )
        seen = f"<p><b>{SEEN}</b></p>" if self.seen_by_fit else ""
        caution = f"<p><b>{escape(self.caution)}</b></p>" if self.caution else ""
        caption = f"<caption>Certificate on {self.rows:,} rows</caption>"
        return f"{seen}<table>{caption}{rows}</table>{caution}"


@dataclass(frozen=True, eq=False, repr=False)
class RegressionCertificate(Certificate):
    clean_mse: float
    worst_case_mse: float
    clean_mae: float
    worst_case_mae: float
    clean_deviance: float
    worst_case_deviance: float
    constant_mse: float
    constant_deviance: float
    clean_rmse: float
    worst_case_rmse: float
    clean_mean: float  # of the predictions
    lowest_mean: float
    highest_mean: float
    family: str

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1.0 measured only the squared error."""
        unknown = "clean_mae", "worst_case_mae", "constant_mse", "constant_deviance"
        deviances = {f"{case}_deviance": state[f"{case}_mse"] for case in ("clean", "worst_case")}
        roots = {f"{case}_rmse": state[f"{case}_mse"] ** 0.5 for case in ("clean", "worst_case")}
        means = dict.fromkeys([*unknown, "clean_mean", "lowest_mean", "highest_mean"], math.nan)
        vars(self).update({**means, **deviances, **roots, "family": "gaussian"} | state)

    @property
    def worst_case_loss(self) -> float:
        return self.worst_case_deviance

    @property
    def caution(self) -> str:
        bar = self.constant_deviance * (1 - 1e-9)
        return _caution(
            "does no better", "a constant", self.clean_deviance >= bar, self.worst_case_loss >= bar
        )

    def _shift(self) -> str:
        return f"at most {KINDS[self.family].link.extent(self.max_shift)}"

    def _figures(self) -> list[Line]:
        lines = [
            ("Clean MSE", _with_root(self.clean_mse, None)),
            ("Worst-case MSE", f"at most {_with_root(self.worst_case_mse, True)}"),
        ]
        if not math.isnan(self.constant_mse):
            lines.append(("A constant's MSE", _with_root(self.constant_mse, None)))
        lines += _pair("MAE", self.clean_mae, self.worst_case_mae, up=True)
        if name := KINDS[self.family].deviance_name.capitalize():
            bar = f"; a constant has {rounded(self.constant_deviance)}"
            pairs = _pair(name, self.clean_deviance, self.worst_case_deviance, up=True)
            lines += [(label, figures + bar) for label, figures in pairs]
        if not math.isnan(self.clean_mean):
            low, high = rounded(self.lowest_mean, up=False), rounded(self.highest_mean, up=True)
            lines.append(("Mean prediction", f"{rounded(self.clean_mean)}; from {low} to {high}"))
        return lines


@dataclass(frozen=True, eq=False, repr=False)
class ClassificationCertificate(Certificate):
    """`row_radius` is the multiple of the threat that each row withstands; 0 if it is wrong.

    Trees have no `row_radius`. The fields from `pos_label` on are for two classes. One that needs
    a class which the rows lack is NaN.
    """

    clean_accuracy: float
    certified_accuracy: float
    row_radius: Floats | None
    constant_accuracy: float
    pos_label: Any = None
    threshold: float | None = None
    clean_log_loss: float | None = None
    worst_case_log_loss: float | None = None
    clean_auc: float | None = None
    worst_case_auc: float | None = None
    clean_recall: float | None = None
    certified_recall: float | None = None
    clean_specificity: float | None = None
    certified_specificity: float | None = None
    cutoff: float | None = None  # in place of `threshold`, if the model decides on its score

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"constant_accuracy": math.nan} | state)  # which 0.1.0 lacked

    @property
    def worst_case_loss(self) -> float:
        return float(1 - Decimal(repr(self.certified_accuracy)))  # in binary, 1 − 0.7 exceeds 0.3

    @property
    def caution(self) -> str:
        bar = self.constant_accuracy
        fails = self.clean_accuracy <= bar, self.certified_accuracy <= bar
        caution = _caution("is no more accurate", "always saying the commonest class", *fails)
        if caution and (self.cutoff or self.threshold not in (None, 0.5)):
            return f"{caution} At this threshold, judge it by recall and specificity."
        return caution

    def _figures(self) -> list[Line]:
        clean, certified = percentages(self.clean_accuracy, self.certified_accuracy)
        lines = [("Clean accuracy", clean), ("Certified accuracy", f"at least {certified}")]
        if not math.isnan(bar := self.constant_accuracy):
            shown = {self.clean_accuracy: clean, self.certified_accuracy: certified}
            lines.append(("Constant's accuracy", shown.get(bar, percentages(bar, 0)[0])))
        for scale, least in ("probability", self.threshold), ("score", self.cutoff):
            if least is not None:
                label = printable(repr(self.pos_label))
                lines.append(("Positive class", f"{label}, above a {scale} of {rounded(least)}"))
        return [
            *lines,
            *_pair("Recall", self.clean_recall, self.certified_recall, up=False, share=True),
            *_pair(
                "Specificity",
                self.clean_specificity,
                self.certified_specificity,
                up=False,
                share=True,
            ),
            *_pair("AUC", self.clean_auc, self.worst_case_auc, up=False),
            *_pair("Log loss", self.clean_log_loss, self.worst_case_log_loss, up=True),
        ]


def _pair(
    label: str, clean: float | None, worst: float | None, *, up: bool, share: bool = False
) -> list[Line]:
    """A line for a score and its bound, unless these rows have no such score."""
    if clean is None or worst is None or math.isnan(clean):
        return []
    figures = rounded(clean, up=up if clean == worst else None), rounded(worst, up=up)
    plain, bound = percentages(clean, worst) if share else figures
    return [(label, f"{plain} clean, at {'most' if up else 'least'} {bound} under attack")]


def _caution(fails: str, rival: str, when_clean: bool, when_attacked: bool) -> str:
    if when_clean:
        return f"Even without an attack, this model {fails} than {rival}."
    return f"Under attack, this model {fails} than {rival}." if when_attacked else ""


def _with_root(mse: float, up: bool | None) -> str:
    return f"{rounded(mse, up=up)} (RMSE {rounded(math.sqrt(mse), up=up)})"
