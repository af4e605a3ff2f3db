"""What a report shows of a certificate, for each task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from steadfit._certify.measures import row_errors, withstands
from steadfit._model.task import Amounts, Classes, TwoClasses
from steadfit._numbers import percentages, rounded
from steadfit._report import breakdown, pictures, scores
from steadfit._report.chart import Chart
from steadfit._report.evidence import Evidence, Trial, plain_name
from steadfit._report.scores import Figure, spelt
from steadfit._report.wording import units_of, with_units, words_for
from steadfit._types import Floats, Mask

Intervals = dict[str, list[str]]


class Scorecard(ABC):
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.trial, self.model = evidence, evidence.ours, evidence.ours.case.model
        self.task: Any = self.model.task
        self.found: Any = evidence.certificate
        self.words = words_for(self.model, self.trial.case.threat)
        self.thinning = self.found.rows / len(self.trial.y)  # the rows at hand may be a sample

    @abstractmethod
    def figures(self, found: Any) -> list[Figure]:
        """The main measures of a certificate."""

    @abstractmethod
    def limit(self, worst: dict[str, str]) -> str:
        """Where no attack takes those."""

    @abstractmethod
    def constant(self) -> str:
        """A constant's score, without which a reader cannot tell whether ours is good."""

    @abstractmethod
    def intervals(self) -> Intervals:
        """By figure, 95% intervals for its clean and its worst value on new rows like these."""

    @abstractmethod
    def against_size(self) -> Chart: ...

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """The charts and tables of its predictions."""

    def ranked(self, found: Any) -> list[Figure]:
        """First the measure that the field goes by: accuracy says little of a rare class."""
        telling = "AUC", self.model.loss.deviance_name
        return sorted(self.figures(found), key=lambda figure: figure.name not in telling)

    def lead(self, found: Any) -> Figure:
        return self.ranked(found)[0]

    def worth(self, values: Floats, weight: Floats) -> float:
        """How many independent rows each of those at hand stands for, in the mean of `values`."""
        if self.evidence.timeline is None:
            return self.thinning
        return self.thinning / scores.dependence(values, weight, self.thinning)

    def claim(self) -> str:
        limit = self.limit({figure.name: figure.worst for figure in self.figures(self.found)})
        rows = f"{self.found.rows:,} {self.evidence.rows}"
        return f"On {rows}, no {self.words.attack} within the {self.words.threat} takes {limit}."

    def cost(self) -> dict[str, Any] | None:
        """Our scores beside a plain fit's."""
        if (plain := self.evidence.plain) is None:
            return None
        rows = list(zip(*(self.ranked(t.certificate) for t in (self.trial, plain)), strict=True))
        ours, theirs = rows[0]
        return {"name": plain_name(plain.case.model), "rows": rows, "ours": ours, "plain": theirs}

    def _curves(self, measure: Callable[[Trial], Floats]) -> dict[str, Floats]:
        curves = {"this model": measure(self.trial)}
        if plain := self.evidence.plain:
            curves[plain_name(plain.case.model)] = measure(plain)
        return curves

    def _swept(self, title: str, measure: pictures.Measure, *, share: bool = False) -> Chart:
        curves = self._curves(partial(pictures.swept, measure))
        estimated = len(self.trial.y) > pictures.MOST_ROWS_SWEPT
        return pictures.against_size(title, curves, self.words, share=share, estimated=estimated)


class _Errors(Scorecard):
    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self.units = units_of(self.model, self.model.target)
        self.deviance = self.model.loss.deviance_name

    def figures(self, found: Any) -> list[Figure]:
        rmse = scores.numbers("RMSE", math.sqrt(found.clean_mse), math.sqrt(found.worst_case_mse))
        if not self.deviance:
            return [rmse, scores.numbers("MAE", found.clean_mae, found.worst_case_mae)]
        return [rmse, scores.numbers(self.deviance, found.clean_deviance, found.worst_case_loss)]

    def limit(self, worst: dict[str, str]) -> str:
        own = self.deviance and f"the {self.deviance} above {worst[self.deviance]}, or "
        return f"{own or ''}the error (RMSE) above {worst['RMSE']} {self.units}".rstrip()

    def constant(self) -> str:
        best = self.model.loss.constant_name + ("" if self.trial.case.offset is None else " rate")
        error = f"an RMSE of {rounded(math.sqrt(self.found.constant_mse))} {self.units}".rstrip()
        own = self.deviance and f"a {self.deviance} of {rounded(self.found.constant_deviance)}"
        has = " and ".join(filter(None, [own, error]))
        return f"Always predicting these rows' {best} has {has}."

    def intervals(self) -> Intervals:
        def interval(key: str) -> Floats:
            mean, rows = getattr(self.found, key), (errors[key], self.trial.weight)
            return scores.mean_interval(mean, *rows, self.worth(*rows))

        measures = ("RMSE", "mse", 0.5), ("MAE", "mae", 1), (self.deviance, "deviance", 1)
        with np.errstate(all="ignore"):
            errors = row_errors(self.trial.case, self.trial.y)
            return {
                name: [spelt(interval(f"{on}_{field}") ** power) for on in ("clean", "worst_case")]
                for name, field, power in measures
            }

    def against_size(self) -> Chart:
        if self.deviance:
            return self._swept(f"Worst-case {self.deviance}", pictures.deviance_under)
        return self._swept(with_units("Worst-case RMSE", self.units), pictures.rmse_under)

    def details(self) -> dict[str, Any]:
        return {"charts": pictures.fit_and_residuals(self.trial)}


class _Quantile(_Errors):
    """A squared error says little of a prediction that does not aim at the mean."""

    def figures(self, found: Any) -> list[Figure]:
        return super().figures(found)[1:]

    def limit(self, worst: dict[str, str]) -> str:
        return f"the {self.deviance} above {worst[self.deviance]} {self.units}".rstrip()

    def constant(self) -> str:
        trial, loss = self.trial, rounded(self.found.constant_deviance)
        covered = np.average(trial.y <= trial.case.predictions, weights=trial.weight)
        return (
            f"Always predicting these rows' {self.model.loss.constant_name} has a {self.deviance} "
            f"of {loss}. The target is at or below our prediction in {covered:.1%} of them."
        )

    def against_size(self) -> Chart:
        title = with_units(f"Worst-case {self.deviance}", self.units)
        return self._swept(title, pictures.deviance_under)


class _Accuracy(Scorecard):
    def figures(self, found: Any) -> list[Figure]:
        return [_shares(found, "accuracy")]

    def limit(self, worst: dict[str, str]) -> str:
        return f"the accuracy below {worst['accuracy']}"

    def constant(self) -> str:
        y, known = self.trial.y, ~np.isnan(self.trial.y)
        totals = np.bincount(y[known].astype(np.int64), self.trial.weight[known], 1)
        commonest = self.task.labels.tolist()[totals.argmax()]
        share = rounded(100 * self.found.constant_accuracy, digits=3)
        return f"Always predicting {commonest!r} is right on {share}% of these rows."

    def intervals(self) -> Intervals:
        return {"accuracy": self._of_shares("accuracy", 1)}

    def against_size(self) -> Chart:
        def shares(trial: Any) -> Floats:
            return pictures.certified_shares(trial.certificate.row_radius, trial.weight)

        if self.found.row_radius is None:
            return self._swept("Certified accuracy", pictures.accuracy_under, share=True)
        return pictures.against_size(
            "Certified accuracy", self._curves(shares), self.words, share=True
        )

    def details(self) -> dict[str, Any]:
        return {"classes": breakdown.by_class(self.trial)}

    def _of_shares(self, name: str, among: Any) -> list[str]:
        def interval(on: str, right: Mask) -> str:
            size = self.worth(right.astype(np.float64), weight) * scores.effective_size(weight)
            share = getattr(self.found, f"{on}_{name}")
            return spelt(100 * scores.share_interval(share, size), "%")

        weight, right = self.trial.weight * among, self.trial.case.predictions == self.trial.y
        with np.errstate(all="ignore"):
            return [interval("clean", right), interval("certified", self._holds)]

    @cached_property
    def _holds(self) -> Mask:
        return withstands(self.trial.case, self.trial.y)


class _Ranking(_Accuracy):
    def figures(self, found: Any) -> list[Figure]:
        auc = scores.numbers("AUC", found.clean_auc, found.worst_case_auc, up=False)
        accuracy, *rates = (_shares(found, name) for name in ("accuracy", "recall", "specificity"))
        return [accuracy, auc, *rates]

    def limit(self, worst: dict[str, str]) -> str:
        recall = f"the recall of {self.task.pos_label!r} below {worst['recall']}"
        return f"the AUC below {worst['AUC']}, or {recall}"

    def intervals(self) -> Intervals:
        def of_auc(auc: float, score: Floats) -> str:
            with np.errstate(all="ignore"):
                size, parts = scores.size_of_auc(y, self.trial.weight, score)
                size *= self.worth(parts, np.ones(len(y)))
                return spelt(scores.share_interval(auc, size))

        case, y = self.trial.case, self.trial.y
        return super().intervals() | {
            "recall": self._of_shares("recall", y == self.task.positive),
            "specificity": self._of_shares("specificity", y != self.task.positive),
            "AUC": [
                of_auc(self.found.clean_auc, case.scores[:, 0]),
                of_auc(self.found.worst_case_auc, scores.attacked(case, y)),
            ],
        }

    def against_size(self) -> Chart:
        if not self._has_both:
            return super().against_size()
        return self._swept("Worst-case AUC", pictures.auc_under)

    def details(self) -> dict[str, Any]:
        if not self._has_both:
            return super().details()
        charts = [pictures.roc(self.evidence)]
        charts += [pictures.calibration(self.trial)] if self.task.log_odds else []
        return {"charts": charts, "confusion": breakdown.confusion(self.trial)}

    @property
    def _has_both(self) -> bool:
        """A sample of the certified rows may lack a class."""
        return all(self.trial.weight[self.trial.y == label].any() for label in (0, 1))


def scorecard(evidence: Evidence) -> Scorecard:
    if math.isnan(vars(evidence.certificate).get("clean_auc") or 0):  # the rows lack a class
        return _Accuracy(evidence)
    if evidence.ours.case.model.loss.quantile:
        return _Quantile(evidence)
    kinds = {TwoClasses: _Ranking, Classes: _Accuracy, Amounts: _Errors}
    task = evidence.ours.case.model.task
    return next(card for kind, card in kinds.items() if isinstance(task, kind))(evidence)


def _shares(found: Any, name: str) -> Figure:
    pair = getattr(found, f"clean_{name}"), getattr(found, f"certified_{name}")
    return Figure(name, *percentages(*pair, digits=3), False)
