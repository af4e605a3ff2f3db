"""Telling where a user's table is."""

import sys
from typing import Any

from steadfit._data.inputs import as_inputs
from steadfit._data.pieces.base import Piece, Pieces
from steadfit._data.pieces.order import compare_indexes, refuse_other_order
from steadfit._data.pieces.whole import Whole
from steadfit._data.policy import ORDINARY, Policy
from steadfit._data.target import Target


def as_pieces(X: Any, y: Any = None, *, policy: Policy = ORDINARY, **extras: Any) -> Pieces:
    """`extras` are the other parts of a `Piece`: weight, group, exposure and time."""
    dask = sys.modules.get("dask")  # whoever passes a Dask collection has imported it
    if dask is not None and any(map(dask.is_dask_collection, parts := [X, y, *extras.values()])):
        from steadfit._data.pieces.alignment import in_one_order
        from steadfit._data.pieces.cluster import ClusterPieces

        if dask.is_dask_collection(X):
            return ClusterPieces.of(X, y=y, **extras)
        y, *values = dask.compute(*in_one_order(parts)[1:], traverse=False)
        extras = dict(zip(extras, values, strict=True))
    refuse_other_order([compare_indexes({"X": X, "y": y, **extras})])
    inputs = as_inputs(X, policy=policy)
    target = None if y is None else Target.of(y, inputs.shape[0], policy=policy)
    return Whole(Piece(0, inputs, target, **extras))
