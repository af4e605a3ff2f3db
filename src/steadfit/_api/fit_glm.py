"""A private generalised linear model of a table's file."""

from dataclasses import replace

import pyarrow as pa

from steadfit._api.fit_options import FitOptions, Keep
from steadfit._api.fit_private import amended_schema, fit_on_file
from steadfit._api.roles import Roles, find_column
from steadfit._data.pieces import Piece
from steadfit._data.target import Target
from steadfit._estimators.glm import PrivateGLM
from steadfit.exceptions import InputError


class _NamedExposure(Roles):
    """The exposure keeps its name, by which the schema gives its bounds."""

    def piece(self, number: int, batch: pa.Table) -> Piece:
        piece = super().piece(number, batch)
        return replace(piece, exposure=Target(piece.exposure, self.exposure))


def fit_glm_on_file(options: FitOptions, keep: Keep) -> PrivateGLM:
    schema, target = amended_schema(options)
    roles = Roles(target)
    if options.exposure:
        exposure = find_column(options.exposure, "In the schema, --exposure", list(schema.columns))
        if exposure == target:
            raise InputError(f"{target!r} is the target, so it cannot be the exposure.")
        roles = _NamedExposure(target, exposure=exposure)
    estimator: PrivateGLM = options.estimator(PrivateGLM, schema=schema, random_state=options.seed)
    fit_on_file(estimator, options, schema, roles, keep)
    return estimator
