"""What the estimators share that read their rows freely and guard against a threat."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags

from steadfit._certify.seen import with_sums
from steadfit._data.pieces import Pieces, as_pieces
from steadfit._data.schema import stated_radii
from steadfit._estimators.base import LinearEstimator
from steadfit._fitting.cross_validation import cross_validated
from steadfit._fitting.derived import check_training
from steadfit._fitting.directions import resolve_directions
from steadfit._fitting.masses import radius_factors
from steadfit._fitting.parameters import check_flag
from steadfit._fitting.public_facts import read_schema
from steadfit._fitting.subgroup import names_of
from steadfit._fitting.threats import is_chosen, refuse_blanks, resolve_threat
from steadfit._fitting.training import Training
from steadfit._fitting.usual import with_usual
from steadfit._losses.registry import chosen_loss
from steadfit._model.model import Model
from steadfit._model.task import task_of
from steadfit._names import spread
from steadfit._notes import recording
from steadfit._solvers.auto import auto_threat
from steadfit._solvers.noise_radius import noise_threat
from steadfit._threat import Threat
from steadfit.exceptions import InputError


class DefendedEstimator(LinearEstimator):
    radius: Any
    norm: Any
    fit_intercept: bool
    # For the estimators that lack these parameters.
    at_most: int | None = None
    bounds: Any = None
    toward: Any = None
    schema: Any = None
    curves: Any = False
    monotonic_cst: Any = None
    pos_label: Any = None
    family: str | float = "gaussian"
    quantile: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on an array, a sparse matrix or a data frame."""
        return self._fit(self._read(as_pieces(X, y, weight=sample_weight)))

    def _read(self, pieces: Pieces) -> Training:
        """The rows to fit. Several fits can share them."""
        self._check_parameters()
        loss = None if is_classifier(self) else chosen_loss(self.family, self.quantile)
        if schema := read_schema(self.schema):
            schema = replace(schema, columns=spread(schema.columns, names_of(pieces.first())))
        with recording() as notes:
            training = Training.of(pieces, loss, schema, self.bounds, self.curves)
        about = training.schema, training.encoding, task_of(training.classes), self.pos_label
        directions = resolve_directions(self.monotonic_cst, *about)
        if directions.any() and "monotonic_cst" not in vars(self):
            raise InputError(
                f"A {type(self).__name__} cannot keep the schema's directions. "
                "Use a RobustRegressor (--method robust)."
            )
        return replace(training, directions=directions, notes=tuple(notes))

    def _check_parameters(self) -> None:
        check_flag("fit_intercept", self.fit_intercept)

    def _fit(self, training: Training) -> Self:
        return self._adopt(self._fitted(training))

    def _fitted(self, training: Training) -> Model:
        with recording() as notes:
            model = self._fit_under(*self._prepare(self._paired(training)))
        model = replace(model, notes=tuple(dict.fromkeys([*training.notes, *notes])))
        return with_sums(with_usual(model, training), training.rows, training.moments.scale)

    @abstractmethod
    def _fit_under(self, training: Training, threat: Threat) -> Model:
        """One fit, which leaves its diagnostics on the estimator."""

    def _prepare(self, training: Training) -> tuple[Training, Threat]:
        """The weighted rows, and the threat, with "auto" and "cv" worked out."""
        radius = self._stated_radius(training)
        if not is_chosen(radius):
            threat = self._resolve(radius, training)
            check_training(training, threat)
            return self._weighted(training), threat
        # A regulariser has no use for limits, which would only cost it the fast solvers.
        # Class weights add no evidence, so it is worked out before them.
        encoding, straight = training.encoding, training.straight.problem(self.fit_intercept)
        exact = self._resolve(0, training)
        everywhere = exact.ball(encoding.places).with_radius(np.ones(encoding.width))
        ball = (auto_threat if radius == "auto" else noise_threat)(straight, everywhere)
        # Lines may see nothing in a U shape, or in a product.
        if radius == "auto" and (training.curved or training.pairs):
            most = np.minimum(ball.radius, noise_threat(straight, everywhere).radius)
            factors = radius_factors(training.rows, training.curved)
            ball = ball.with_radius(most * factors[encoding.places])
        threat = Threat.of_ball(ball, encoding.places, encoding.continuous)
        threat = replace(threat, at_most=exact.at_most)
        threat, training = self._trained_on(training, threat), self._weighted(training)
        if radius == "cv":
            threat = cross_validated(training, threat, partial(self._fit_along, rough=True))
        return training, replace(threat, chosen=True, toward=exact.toward)

    def _stated_radius(self, training: Training) -> Any:
        """A schema's radii stand in for the default."""
        if training.schema and isinstance(self.radius, str) and self.radius == "auto":
            return stated_radii(training.schema, training.target) or "auto"
        return self.radius

    def _resolve(self, radius: Any, training: Training) -> Threat:
        threat = resolve_threat(radius, self.norm, training.encoding, self.at_most, training.limits)
        fills = training.fill[training.encoding.starts]
        refuse_blanks(
            threat, training.encoding, lambda at: at in training.curved or not np.isnan(fills[at])
        )
        if self.toward is not None:
            threat = replace(threat, toward=task_of(training.classes).aim(self.toward))
        return self._trained_on(training, threat)

    def _trained_on(self, training: Training, threat: Threat) -> Threat:
        """What the solver can take of the threat."""
        if threat.in_words.any() or threat.budget:
            raise InputError(
                f"A {type(self).__name__} takes no radius in words. Use a RobustRegressor."
            )
        return threat

    def _paired(self, training: Training) -> Training:
        """With the pairs that these rows call for."""
        return training

    def _weighted(self, training: Training) -> Training:
        """The rows with any weights of the estimator's own."""
        return training

    def _fit_along(
        self, training: Training, threats: Sequence[Threat], *, rough: bool = False
    ) -> list[Model]:
        """One fit per threat, from the largest down. `rough` fits only need to be compared."""
        return [clone(self)._fit_under(training, threat) for threat in threats]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
