"""The page for a reviewer."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

import steadfit
from steadfit._api.certificates import certified, deciding, is_stated, read_model
from steadfit._api.challengers import Contest
from steadfit._api.describe import Description, described, write_page
from steadfit._api.fingerprints import fingerprint
from steadfit._api.roles import find_column
from steadfit._api.trials import evidence_on
from steadfit._certify.requirements import judge, requirements
from steadfit._estimators.internal import is_ours, model_of
from steadfit._files import atomic_writer
from steadfit._fitting.threats import model_threat
from steadfit._model.model import Model
from steadfit._notes import note, recording
from steadfit._report.challengers import Challenger
from steadfit._report.evidence import Evidence
from steadfit._report.page import Page, render
from steadfit._threat import Threat
from steadfit.exceptions import InputError

CHOSEN_RADIUS = "The radius was chosen as a regulariser. State a real threat with {}."


def report(
    model: Any,
    X: Any = None,
    y: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    radius: Any = None,
    norm: Any = None,
    at_most: int | None = None,
    bounds: Any = None,
    toward: Any = None,
    threshold: float | str | None = None,
    pos_label: Any = None,
    exposure: Any = None,
    sample_weight: Any = None,
    require: str | Iterable[str] = (),
    max_loss: float | None = None,
    challengers: Mapping[str, Any] | None = None,
    time: Any = None,
) -> Page:
    """One HTML page on `model` and, if they are given, on how it does on the rows (X, y).

    The page is a string, which shows itself in a notebook, and is also written to `path`.
    `require` holds conditions on the certificate, such as "certified_recall>=0.7", and `max_loss`
    limits its `worst_case_loss`. The other arguments are those of `certify`. A private model's
    page holds released values only, so it uses no rows.

    `challengers` are other fitted models, by name, to score on the same rows and threat.
    `time`, a column's name or an array, says when each row was taken, and adds a backtest.
    """
    if isinstance(model, Description):
        if X is not None:
            raise InputError("A description's report uses no rows. A file's name goes in path=.")
        return write_page(described(model), path)
    conditions = requirements(require, max_loss)
    if (X is None) != (y is None) or isinstance(X, str | os.PathLike):
        raise InputError('Pass both X and y, or neither. A file\'s name goes in path="...".')
    time_name = time if isinstance(time, str) else getattr(time, "name", None)
    X, time = _with_time_apart(model, X, time)
    parts = {"weight": sample_weight, "exposure": exposure}
    if X is not None:
        reading, pieces = read_model(model, X, y, radius, **parts, time=time)
        fitted = reading.model
    elif is_ours(model):
        fitted, pieces = model_of(model), None
    else:
        raise InputError(
            f"Without rows, report takes a fitted steadfit estimator, not a "
            f"{type(model).__name__}. For a scikit-learn model, pass X, y and a radius."
        )
    if fitted.privacy and pieces:
        note("A private model's report shows no score on rows. Use holdout=, or certify.")
    threat, evidence = model_threat(fitted, radius, norm, at_most, bounds, toward), None
    table_notes: list[str] = []
    if pieces and not fitted.privacy:
        with recording() as table_notes:
            pieces = reading.checked(pieces, threat)
            fitted = deciding(fitted, pieces, threshold, pos_label)
            found = certified(fitted, pieces, threat)
        verdicts = judge(conditions, found, stated=is_stated(fitted, threat, radius))
        evidence = evidence_on(
            fitted, pieces, threat, found, verdicts, source=model, time=time_name
        )
    elif conditions or threshold == "balanced":
        raise InputError(
            'require, max_loss and threshold="balanced" need rows that a report may show. '
            "Pass X and y or, for a private model, use certify."
        )
    else:
        fitted = deciding(fitted, None, threshold, pos_label)
    contest = Contest(fitted, threat, radius, threshold)
    others = contest.against(challengers or {}, X, y, **parts)
    return write_report(
        path,
        fitted,
        source=model,
        threat=threat,
        evidence=evidence,
        challengers=others,
        duality_gap=getattr(model, "duality_gap_", None),
        notes=[CHOSEN_RADIUS.format("radius=")] if threat.chosen else [],
        table_notes=table_notes,
    )


def _with_time_apart(model: Any, X: Any, time: Any) -> tuple[Any, Any]:
    """X, without a column of times if it is the one too many for the model; and the times."""
    if X is None and time is not None:
        raise InputError("time says when each row was taken, so it needs X and y.")
    if not isinstance(time, str):
        return X, time
    names = list(X.column_names if isinstance(X, pa.Table) else getattr(X, "columns", ()))
    if not names:
        raise InputError("X has no named columns, so time must be an array.")
    texts = list(map(str, names))
    name = names.pop(texts.index(find_column(time, "time", texts)))
    times, known = X[name], list(getattr(model, "feature_names_in_", ()))
    if getattr(model, "n_features_in_", None) == len(names) and name not in known:
        X = X.select(names) if isinstance(X, pa.Table) else X[names]
    return X, times


def write_report(
    path: str | os.PathLike[str] | None,
    model: Model,
    *,
    source: Any,
    command: str = "",
    threat: Threat | None = None,
    evidence: Evidence | None = None,
    duality_gap: float | None = None,
    notes: Sequence[str] = (),
    table_notes: Sequence[str] = (),
    challengers: Sequence[Challenger] = (),
) -> Page:
    """The report on `model`, by default under its own threat.

    `source` is its estimator or its file. `command` is quoted as by `shlex.join`. `notes` stand at
    the top, and `table_notes` say what was done to the table. A private model's evidence, gap, seed
    and `table_notes` are dropped.
    """
    page = render(
        model,
        threat or model.threat,
        evidence,
        command=command,
        duality_gap=duality_gap,
        notes=notes,
        table_notes=table_notes,
        challengers=challengers,
        fingerprint=fingerprint(source, model),
        version=steadfit.__version__,
    )
    if path is not None:
        with atomic_writer(path) as stream:
            stream.write(page.encode())
    return page
