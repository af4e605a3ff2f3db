"""The evidence that some rows give on a model that was fitted earlier."""

from collections.abc import Sequence

import numpy as np

from steadfit._certify.certificate import Certificate
from steadfit._certify.requirements import Verdict
from steadfit._certify.tables import on_labelled_rows
from steadfit._certify.worst_case import WorstCase
from steadfit._data.pieces import Pieces
from steadfit._model.model import Model
from steadfit._notes import collecting
from steadfit._report.evidence import Evidence, Seen, Trial
from steadfit._rows import Batch
from steadfit._terms.trees import trees_among
from steadfit._threat import Threat
from steadfit._types import Floats

# The pictures of a larger table come from a sample of its rows.
MOST_CELLS_SCORED = 5_000_000
MOST_ROWS_SEARCHED = 1000
SEEN = {True: Seen.YES, False: Seen.NOT_ALL, None: Seen.UNKNOWN}


def evidence_on(
    model: Model,
    pieces: Pieces,
    threat: Threat,
    found: Certificate,
    verdicts: Sequence[Verdict] = (),
    rows: str = "rows",
) -> Evidence:
    """`found` is the certificate on all the labelled rows.

    It has no plain fit: one that is made on the rows that score it would be flattered.
    """
    most = MOST_ROWS_SEARCHED if trees_among(model.terms) else most_rows(model.encoding.width)
    kept = slice(None, None, -(-found.rows // most))

    def thinned(case: WorstCase, y: Floats, weight: Floats) -> Batch:
        batch = Batch(case.cells, y, weight, np.arange(len(y)), offset=case.offset)
        return batch.take(batch.index[kept])

    with collecting():  # the certificate has said it
        sample = Batch.join(on_labelled_rows(model, pieces, threat, thinned))
    case = WorstCase(model, threat, sample.X, sample.X, sample.offset)
    ours = Trial(case, sample.y, sample.weight)
    return Evidence(found, ours, rows, SEEN[found.seen_by_fit], verdicts=verdicts)


def most_rows(width: int) -> int:
    return max(MOST_CELLS_SCORED // width, 1000)
