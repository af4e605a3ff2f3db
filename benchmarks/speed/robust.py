"""Whole robust fits beside ridge regression, and paths of radii beside single fits."""

import timeit
from functools import partial
from itertools import product

from sklearn.linear_model import Ridge

from benchmarks.speed.fits import NORMS, SHAPES, TALL, peak_bytes, robust, table, title
from benchmarks.timing import race
from steadfit import RobustClassifier, RobustRegressor, radius_path
from tests.tasks import ROBUST, in_classes, timing_problem, word_counts

SHARES = (0.25, 0.01)


def beside_ridge() -> None:
    def row(shape: tuple[int, int], norm: str) -> list[str]:
        X, y = timing_problem(*shape)
        fits = [robust(X, y, NORMS[norm], share) for share in SHARES]
        fits.append(partial(RobustRegressor(norm=norm).fit, X, y))
        ratios = [f"{race(fit, partial(Ridge().fit, X, y), 5).ratio:.1f}" for fit in fits]
        return [title(shape), norm, *ratios, f"{max(map(peak_bytes, fits)) / X.nbytes:.1f}"]

    header = ["Whole fit over `Ridge().fit`", "Norm", *(f"Share {share}" for share in SHARES)]
    header += ['`"auto"`', "Extra memory over the table's"]
    table(header, (row(*at) for at in product(SHAPES, NORMS)))


def wide_beside_ridge() -> None:
    X, y = timing_problem(200, 5_000)
    ratio = race(robust(X, y), partial(Ridge().fit, X, y), 7).ratio
    table(["Fit", "Over `Ridge().fit`"], [[f"{title(X.shape)}, linf, share 0.25", f"{ratio:.1f}"]])


def paths() -> None:
    """A whole `radius_path` over the mean whole fit at the same 20 radii."""

    def in_single_fits(kind: type, X, y, norm: str) -> str:
        path = partial(radius_path, kind(norm=norm), X, y)
        models = [kind(radius=radius, norm=norm) for radius in path().radii]
        ratio = race(path, lambda: [model.fit(X, y) for model in models], 3).ratio
        return f"{len(models) * ratio:.1f}"

    def cases():
        for shape in SHAPES:
            yield title(shape), RobustRegressor, *timing_problem(*shape)
        for name, make in ROBUST.items():
            task = make()
            yield f"{name}, {title(task.X.shape)}", RobustRegressor, task.X, task.y
        yield f"two classes, {title(TALL)}", RobustClassifier, *in_classes(*timing_problem(*TALL))

    rows = ([name, *(in_single_fits(*case, norm) for norm in NORMS)] for name, *case in cases())
    table(["20 radii, in single fits", *NORMS], rows)


def sparse_table() -> None:
    def row(norm: str) -> list[str]:
        fits = [robust(X, y, NORMS[norm], share) for share in SHARES]
        megabytes = f"{peak_bytes(fits[0]) / 1e6:.0f} MB"
        return [norm, *(f"{timeit.timeit(fit, number=1):.1f} s" for fit in fits), megabytes]

    X, y = word_counts(20_000, 50_000)
    header = [f"Sparse, {title(X.shape)}", *(f"Share {share}" for share in SHARES)]
    table([*header, f"Extra memory at {SHARES[0]}"], map(row, NORMS))
