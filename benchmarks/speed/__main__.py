"""steadfit beside its peers and its floors, as Markdown tables. Run it on an idle machine."""

import argparse
from functools import partial

from benchmarks.speed import (
    certificates,
    classifier,
    general,
    intervals,
    levels,
    peers,
    private,
    reader,
    robust,
    routes,
    scaling,
    serving,
    two_stage,
)

PARTS = {
    "ridge": robust.beside_ridge,
    "wide-ridge": robust.wide_beside_ridge,
    "paths": robust.paths,
    "sparse": robust.sparse_table,
    "levels": levels.beside_sparse_ridge,
    "routes": routes.each_against_the_rest,
    "two-stage": two_stage.time_and_memory,
    "classifier": classifier.beside_logistic_regression,
    "certificates": certificates.beside_predict,
    "report": certificates.report_beside_certify,
    "serving": serving.few_rows,
    "words": partial(intervals.beside_peers, intervals.words),
    "curves": partial(intervals.beside_peers, intervals.curves),
    "pieces": intervals.memory_by_pieces,
    "counts": partial(intervals.beside_peers, intervals.counts),
    "general": general.beside_peers,
    "general-growth": general.growth,
    "private": private.beside_peers,
    "peers": peers.beside_lassos_and_cvxpy,
    "growth": scaling.growth,
    "floors": scaling.floors,
    "reader": reader.beside_pyarrow,
}

parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
for name in chosen:
    PARTS[name]()
