"""A model, a certificate or a radius path, drawn with matplotlib."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from steadfit._api.describe import Description, described
from steadfit._certify.certificate import Certificate, ClassificationCertificate
from steadfit._estimators.internal import is_ours, model_of
from steadfit._estimators.path import RadiusPath, largest_sizes
from steadfit._report import pictures, shapes
from steadfit._report.chart import Bars, Chart, Series, axis, score_axis
from steadfit._report.heat_maps import HeatMap, heat_maps
from steadfit._report.wording import for_positive
from steadfit.exceptions import InputError

MOST_BARS = 20


def plot(subject: Any, /) -> Any:
    """A matplotlib Figure of a fitted estimator, a certificate, a radius path or a description."""
    panels: list[Chart | Bars | HeatMap]
    if isinstance(subject, Certificate):
        panels = [*_of_certificate(subject)]
    elif isinstance(subject, RadiusPath):
        panels = [*_of_path(subject)]
    elif isinstance(subject, Description):
        if (chart := described(subject).chart()) is None:
            raise InputError("plot draws survival curves: give describe a time and an event.")
        panels = [chart]
    elif is_ours(subject):
        model = for_positive(model_of(subject))
        panels = [*shapes.curve_charts(model, model.threat), *heat_maps(model)]
        panels += shapes.effect_bars(model, MOST_BARS)
    else:
        raise InputError(
            "plot takes a fitted steadfit estimator, a certificate or a radius path, not a "
            f"{type(subject).__name__}."
        )
    if find_spec("matplotlib") is None:
        raise InputError("plot needs matplotlib. Run: pip install matplotlib")
    from steadfit._report.pyplot import draw

    return draw(panels)


def _of_certificate(found: Any) -> list[Chart | Bars]:
    panels: list[Chart | Bars] = []
    if isinstance(found, ClassificationCertificate) and found.row_radius is None:
        accuracies = {"clean": found.clean_accuracy, "under attack": found.certified_accuracy}
        panels.append(_bars("Rows that are right", "accuracy", accuracies))
    elif isinstance(found, ClassificationCertificate) and found.row_radius is not None:
        shares = {"": pictures.certified_shares(found.row_radius)}
        panels.append(pictures.against_size("Rows certified correct", shares, share=True))
    else:
        errors = {"clean": found.clean_mse, "under attack": found.worst_case_mse}
        errors |= {} if np.isnan(found.constant_mse) else {"a constant": found.constant_mse}
        panels.append(_bars("Error", "RMSE", {name: mse**0.5 for name, mse in errors.items()}))
    if parts := dict(list(found.shift_by_column.items())[:MOST_BARS]):
        panels.append(_bars("Where the largest shift comes from", "shift", parts))
    return panels


def _bars(title: str, label: str, values: dict[str, float]) -> Bars:
    lengths = np.array(list(values.values()))
    return Bars(title, axis(label, 0, lengths), list(values), lengths)


def _of_path(path: RadiusPath) -> list[Chart | Bars]:
    sizes = largest_sizes(path)
    order = np.argsort(sizes, kind="stable")
    x, across = sizes[order], axis("largest radius", 0, sizes, tight=True)
    clean, worst = path.clean_loss[order], path.worst_case_loss[order]
    losses = [Series("other", x, worst, "under attack"), Series("ours", x, clean, "clean")]
    # In raw units, a column of small numbers would dwarf the others.
    coefs = path.coefs[order].reshape(len(x), -1)
    coefs = coefs[:, coefs.any(axis=0)][:, : 10 * MOST_BARS]
    shares = coefs / np.abs(coefs).max(axis=0)
    return [
        Chart("Loss on the fitted rows", across, score_axis("", clean, worst), losses),
        Chart(
            "Each coefficient, over its largest",
            across,
            axis("", 0, 1, shares.ravel()),
            [Series("guide", x, share) for share in shares.T],
        ),
    ]
