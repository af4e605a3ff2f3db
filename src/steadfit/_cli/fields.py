"""A fitted model as the JSON of `fit --json`."""

from dataclasses import asdict
from typing import Any

from steadfit._api.scoring import Comparison
from steadfit._estimators.internal import model_of
from steadfit._model.model import Model
from steadfit._report.evidence import Trial
from steadfit._report.inference import effects
from steadfit._report.wording import for_positive
from steadfit._types import Floats


def robust_fields(found: Comparison) -> dict[str, Any]:
    forward = found.timeline.steps[-1].refitted if found.timeline and found.timeline.steps else None
    return {
        "rows": found.n_rows,
        **_model_fields(model_of(found.estimator)),
        "alpha": getattr(found.estimator, "alpha_", None),
        "duality_gap": found.duality_gap,
        "scores": {"held_out": found.held_out, **_figures(found.ours)},
        **({"forward_scores": _figures(forward)} if forward else {}),
    }


def _figures(trial: Trial) -> dict[str, Any]:
    return {key: value for key, value in trial.certificate.to_dict().items() if key != "row_radius"}


def private_fields(model: Model) -> dict[str, Any]:
    record, facts = model.privacy, model.disclosure
    assert record is not None
    assert facts is not None
    used = facts.n_used and dict(zip(["estimate", "sd"], facts.n_used, strict=True))
    about = {"unit": facts.unit, "units": facts.n_units, "units_used": used, "where": facts.where}
    return {
        # With persons as units, the number of rows is not public.
        "rows": None if facts.unit else facts.n_units,
        **_model_fields(model),
        "privacy": {**asdict(record), **about, "for_release": record.for_release},
        "holdout_scores": model.holdout
        and {name: score._asdict() for name, score in model.holdout.scores.items()},
    }


def effect_fields(model: Model) -> list[dict[str, Any]]:
    """The lines of a PrivateGLM's table. A figure that is not estimable is null."""
    return [
        {key: None if value != value else value for key, value in effect._asdict().items()}
        for effect in effects(model)
    ]


def _model_fields(model: Model) -> dict[str, Any]:
    """With more than two classes, each weight and the intercept have a number per class."""
    names, threat = model.encoding.features, model.threat
    weights = zip(model.coefficient_names, map(_per_class, model.coefficients.T), strict=True)
    tolerances = zip(names, map(threat.tolerance, model.encoding.places.tolist()), strict=True)
    fields = {
        "task": model.task.name,
        "family": model.loss.family,
        **model.loss.parameters,
        "target": model.target,
        "intercept": _per_class(model.intercept),
        "coefficients": dict(weights),
        "radius": {name: each.floor if each.is_radius else str(each) for name, each in tolerances},
        "norm": threat.norm.name,
        "at_most": threat.at_most,
        "toward": model.task.aim_name(threat.toward),
        **model.task.described(),
    }
    if model.directions:
        held = for_positive(model).directions.items()
        fields["monotonic_cst"] = {model.inputs[at].name: direction for at, direction in held}
    if model.input_range is not None:
        fields["input_range"] = dict(zip(names, model.input_range.T.tolist(), strict=True))
    if model.curves:
        fields["curves"] = {
            model.inputs[at].name: {
                "knots": curve.knots.tolist(),
                "values": list(map(_per_class, curve.values.T)),
                "empty": _per_class(curve.missing),
            }
            for at, curve in model.curves.items()
        }
    if model.pairs:
        fields["pairs"] = [
            {
                "columns": [model.inputs[at].name for at in pair.inputs],
                "grids": [grid.tolist() for grid in pair.shown_grids(model.inputs)],
                "values": model.loss.squeeze(pair.table.transpose(1, 2, 0))[:-1, :-1].tolist(),
            }
            for pair in model.pairs
        ]
    return fields


def _per_class(values: Floats) -> Any:
    return values.item() if len(values) == 1 else values.tolist()
