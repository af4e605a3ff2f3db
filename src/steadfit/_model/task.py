"""What a model is for: how it reads its target, and what it makes of its scores."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from steadfit._arrays import require
from steadfit._data.labels import match_labels
from steadfit._data.target import Target
from steadfit._losses import Loss
from steadfit._losses.links import Link
from steadfit._names import listed
from steadfit._notes import note
from steadfit._numbers import rounded
from steadfit._types import Floats
from steadfit.exceptions import InputError

Share = Callable[[int], float]  # of the rows that have the class at some position


class Task(ABC):
    name: str
    cutoff = 0.0  # the lead in score by which a later class beats the first
    steepness = 0.0  # how far the cutoff moves with the probability that states it, at most

    @property
    def names(self) -> list[str]:
        """Of the classes."""
        return []

    @property
    def score_names(self) -> list[str]:
        """Of the scores, if there are several."""
        return []

    @abstractmethod
    def read(self, target: Target, loss: Loss) -> Floats:
        """The targets as the loss takes them; NaN where there is none."""

    @abstractmethod
    def predict(self, scores: Floats, link: Link) -> Any:
        """In the form that `read` gives."""

    @abstractmethod
    def bounds(self, low: Floats, high: Floats, link: Link) -> tuple[Floats, Floats]:
        """What users are given for these bounds on the scores."""

    @abstractmethod
    def score(self, y: Floats, predictions: Any, weight: Floats) -> float:
        """The measure by which scikit-learn selects models."""

    @abstractmethod
    def meaning(self, link: Link) -> str:
        """What a score is; empty if it is the prediction."""

    @abstractmethod
    def shifted(self, link: Link) -> str:
        """What a certificate's shift is the shift of."""

    def moved(self, link: Link, shift: float, units: str) -> str:
        """The end of a sentence that starts "No attack moves"."""
        return link.moved(self.shifted(link), shift, "")

    def position(self, option: str, label: Any) -> int:
        """Of the class that the user names in an option."""
        raise InputError(f"{option} is for a classifier. Leave it out for a regression.")

    @abstractmethod
    def aims(self) -> dict[str, Floats]:
        """What an attacker may want, and the combination of the scores that gets it."""

    def aim(self, toward: Any) -> Floats:
        return list(self.aims().values())[self.position("toward", toward)]

    def aim_name(self, aim: Floats | None) -> str | None:
        if aim is None:
            return None
        return next((name for name, own in self.aims().items() if np.array_equal(own, aim)), None)

    def reported(self) -> dict[str, int]:
        """The classes whose probabilities are reported, by the suffix of their columns."""
        raise InputError("--probability is for a classifier. Leave it out for a regression.")

    def check_intervals(self, option: str) -> None:
        raise InputError(f"{option} is for regression. For a classifier, use certify.")

    def shown(self, by_score: Floats) -> Any:
        """Weights or intercepts, in the shape that scikit-learn gives them."""
        return by_score.copy()

    def stored(self) -> dict[str, Any]:
        """Its fields of a model file: the arguments of `task_of`."""
        return {}

    def described(self) -> dict[str, Any]:
        """Its fields of the command's JSON."""
        return self.stored()

    def attributes(self) -> dict[str, Any]:
        """Its attributes of an estimator."""
        return {}

    def decision(self, *, if_usual: bool = True) -> str:
        """A sentence on the rule by which it decides, if there is a choice."""
        return ""

    def deciding(self, threshold: Any, pos_label: Any, share: Share) -> Self:
        """With the user's rule for deciding."""
        _check_threshold(threshold)
        if threshold != 0.5 or pos_label is not None:
            found = f"has {len(self.names)}" if self.names else "is a number"
            raise InputError(
                f"threshold and pos_label (--positive) are for two classes, but the target {found}."
                " Leave them out."
            )
        return self

    def redeciding(self, threshold: Any, pos_label: Any, share: Share) -> Self:
        """The same after the fit, when None keeps what is."""
        return self.deciding(0.5 if threshold is None else threshold, pos_label, share)

    def facing_positive(self) -> Self:
        """Itself or, if negated scores would speak for the positive class, the task for those."""
        return self


@dataclass(frozen=True)
class Amounts(Task):
    name = "regression"

    def read(self, target: Target, loss: Loss) -> Floats:
        y = target.numbers()
        loss.check_targets(y[~np.isnan(y)], np.flatnonzero(~np.isnan(y)))
        return y

    def predict(self, scores: Floats, link: Link) -> Floats:
        with np.errstate(over="ignore"):
            return link.mean(scores[:, 0])

    def bounds(self, low: Floats, high: Floats, link: Link) -> tuple[Floats, Floats]:
        return link.mean_bounds(low, high)

    def score(self, y: Floats, predictions: Any, weight: Floats) -> float:
        from sklearn.metrics import r2_score  # slow to load, and a prediction needs none of it

        return float(r2_score(y, predictions, sample_weight=weight))

    def check_intervals(self, option: str) -> None:
        """Amounts have them."""

    def aims(self) -> dict[str, Floats]:
        return {"lower": -np.ones(1), "higher": np.ones(1)}

    def aim(self, toward: Any) -> Floats:
        if not (isinstance(toward, str) and toward.lower() in self.aims()):
            raise InputError(f'toward must be "lower" or "higher" in a regression, not {toward!r}.')
        return self.aims()[toward.lower()]

    def shown(self, by_score: Floats) -> Any:
        return by_score[0].copy() if by_score.ndim > 1 else float(by_score[0])

    def meaning(self, link: Link) -> str:
        return link.words and f"{link.words}the mean"

    def shifted(self, link: Link) -> str:
        return f"{link.words}a prediction"

    def moved(self, link: Link, shift: float, units: str) -> str:
        return link.moved("a prediction", shift, units)


@dataclass(frozen=True, eq=False)
class Classes(Task):
    """The class with the highest score is predicted."""

    name = "classification"
    labels: NDArray[Any]
    log_odds: bool = True  # another library's scores need not be

    @property
    def names(self) -> list[str]:
        return list(map(str, self.labels.tolist()))

    @property
    def score_names(self) -> list[str]:
        return self.names

    @property
    def score_unit(self) -> str:
        return "log-odds" if self.log_odds else "score"

    def read(self, target: Target, loss: Loss) -> Floats:
        indices = target.class_indices(self.labels)
        if strangers := int(np.count_nonzero(np.isnan(indices) & ~target.missing())):
            note("", strangers, " row(s) have a class that the model lacks, and count as wrong.")
        return indices

    def predict(self, scores: Floats, link: Link) -> Any:
        return scores.argmax(axis=1)

    def bounds(self, low: Floats, high: Floats, link: Link) -> tuple[Floats, Floats]:
        return low, high

    def score(self, y: Floats, predictions: Any, weight: Floats) -> float:
        return float(np.average(y == predictions, weights=weight))

    def ranked(self, scores: Floats) -> Floats:
        """What the AUC compares. Another library may tie scores that differ."""
        return scores

    def meaning(self, link: Link) -> str:
        return "each class's score"

    def shifted(self, link: Link) -> str:
        return f"the {self.score_unit} between two classes"

    def position(self, option: str, label: Any) -> int:
        (position,) = match_labels([str(label)], self.names)
        if position < 0:
            known = listed(self.labels.tolist())
            raise InputError(f"{option} {label!r} is no class. Choose from {known}.")
        return int(position)

    def aims(self) -> dict[str, Floats]:
        return dict(zip(self.names, np.eye(len(self.labels)), strict=True))

    def reported(self) -> dict[str, int]:
        return {f"_{name}": at for at, name in enumerate(self.names)}

    def stored(self) -> dict[str, Any]:
        return {"classes": self.labels.tolist()}

    def attributes(self) -> dict[str, Any]:
        return {"classes_": self.labels}


@dataclass(frozen=True, eq=False)
class TwoClasses(Classes):
    """One score, the second class's. The `positive` one needs a probability above `threshold`."""

    threshold: float = 0.5
    positive: int = 1
    score_cutoff: float | None = None  # another library may state this in place of `threshold`

    @property
    def score_names(self) -> list[str]:
        return []

    @property
    def cutoff(self) -> float:  # type: ignore[override]
        if self.score_cutoff is not None:
            return self.score_cutoff
        return float(logit(self.threshold)) * (1 if self.positive else -1) + 0.0

    @property
    def steepness(self) -> float:  # type: ignore[override]
        return 1 / min(self.threshold, 1 - self.threshold)

    @property
    def positive_cutoff(self) -> float:
        """On the positive class's own score, without the hair by which 0 wins a tie."""
        return round(self.cutoff if self.positive else -self.cutoff, 300) + 0.0

    @property
    def pos_label(self) -> Any:
        return self.labels.tolist()[self.positive]

    def predict(self, scores: Floats, link: Link) -> Any:
        above = np.greater if self.positive else np.greater_equal  # a tie is not positive
        return above(scores[:, 0], self.cutoff).astype(np.int64)

    def meaning(self, link: Link) -> str:
        return f"the {self.score_unit} of {self.names[1]!r}"

    def aims(self) -> dict[str, Floats]:
        return dict(zip(self.names, [-np.ones(1), np.ones(1)], strict=True))

    def reported(self) -> dict[str, int]:
        return {"": self.positive}

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"threshold": self.threshold, "positive": self.positive}

    def described(self) -> dict[str, Any]:
        return super().stored() | {"pos_label": self.pos_label, "threshold": self.threshold}

    def attributes(self) -> dict[str, Any]:
        return super().attributes() | {"threshold_": self.threshold}

    def decision(self, *, if_usual: bool = True) -> str:
        if not if_usual and (self.threshold, self.positive) == (0.5, 1):
            return ""
        rule = f"It predicts {self.names[self.positive]!r} if its"
        if self.score_cutoff is not None:
            return f"{rule} score is above {rounded(self.positive_cutoff)}."
        return f"{rule} probability is above {rounded(self.threshold)}."

    def deciding(self, threshold: Any, pos_label: Any, share: Share) -> Self:
        _check_threshold(threshold)
        positive = 1 if pos_label is None else self.position("pos_label", pos_label)
        if not self.log_odds:
            raise InputError(
                "threshold is a probability, but this model's score is no log-odds. Leave it out, "
                "or wrap the model in "
                'FixedThresholdClassifier(response_method="decision_function").'
            )
        threshold = float(share(positive) if threshold == "balanced" else threshold)
        return replace(self, threshold=threshold, positive=positive, score_cutoff=None)

    def redeciding(self, threshold: Any, pos_label: Any, share: Share) -> Self:
        """Naming the other class changes no decision."""
        pos_label = self.pos_label if pos_label is None else pos_label
        if threshold is not None:
            return self.deciding(threshold, pos_label, share)
        if self.position("pos_label", pos_label) == self.positive:
            return self
        return replace(self, threshold=1 - self.threshold, positive=1 - self.positive)

    def facing_positive(self) -> Self:
        if self.positive:
            return self
        cutoff = self.score_cutoff and -self.score_cutoff
        return replace(self, labels=self.labels[::-1], positive=1, score_cutoff=cutoff)


class Chance(TwoClasses):
    """A binomial GLM is judged as a classifier, but users get the second class's probability."""

    def bounds(self, low: Floats, high: Floats, link: Link) -> tuple[Floats, Floats]:
        return link.mean_bounds(low, high)


def task_of(classes: Any, threshold: float = 0.5, positive: int = 1) -> Task:
    """For a target with these classes, or None. Raises ValueError for a damaged file's fields."""
    labels = np.asarray([] if classes is None else classes)
    require(threshold == 0.5 or (len(labels) == 2 and 0 < threshold < 1), "threshold")
    require(positive in (0, 1), "positive")
    if len(labels) == 2:
        return TwoClasses(labels, threshold=threshold, positive=positive)
    return Amounts() if classes is None else Classes(labels)


def _check_threshold(threshold: Any) -> None:
    balanced = isinstance(threshold, str) and threshold == "balanced"
    if not (balanced or (isinstance(threshold, numbers.Real) and 0 < float(threshold) < 1)):
        raise InputError(
            f'threshold must be a probability between 0 and 1, such as 0.2, or "balanced", '
            f"not {threshold!r}."
        )
