"""What each library does with a row, beyond what treelite knows. None is imported unless given."""

import json
import re
import sys
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.preprocessing import OrdinalEncoder

from steadfit._api.foreign.preprocessing import CODED, Labels, Transformed, transformed
from steadfit._api.foreign.steps import BOOSTERS, library_of, refusal
from steadfit._api.foreign.trees.ensemble import (
    SINGLE,
    Ensemble,
    Tree,
    as_float32,
    through_treelite,
)
from steadfit._types import Floats

POWERS = {"poisson": 1.0, "gamma": 2.0}
LIGHTGBM_ZERO = float(np.float32(1e-35))  # it takes anything smaller for 0
FORESTS = "RandomForest", "ExtraTrees", "DecisionTree", "ExtraTree"


def family_of(head: Any) -> str | None:
    """The kind of trees that a predictor is, if any."""
    library, name = library_of(head), type(head).__name__
    if library != "sklearn":
        predicts = name == "Booster" or hasattr(head, "fit")
        return library if library in BOOSTERS and predicts else None
    kind = name.removesuffix("Regressor").removesuffix("Classifier")
    return kind if kind in (*FORESTS, "GradientBoosting", "HistGradientBoosting") else None


def ensemble_of(head: Any, transformers: list[Any], table: Any) -> Ensemble:
    """`table` is a row as the predictor is given it."""
    family = family_of(head)
    if family in BOOSTERS:
        return (_lightgbm if family == "lightgbm" else _xgboost)(head, table)
    if family == "HistGradientBoosting":
        return _histogram_boosting(head, transformers)
    return _forest(head) if family in FORESTS else _gradient_boosting(head)


def booster_of(head: Any) -> Any:
    if family_of(head) == "lightgbm":
        return getattr(head, "booster_", head)
    return head.get_booster() if hasattr(head, "get_booster") else head


def has_names(booster: Any) -> bool:
    if family_of(booster) == "xgboost":
        return bool(booster.feature_names)
    return booster.feature_name() != [f"Column_{at}" for at in range(booster.num_feature())]


def levels_of(booster: Any, table: Any) -> dict[int, list[Any]]:
    """By feature, the labels that a booster turns into codes."""
    return (_xgboost_levels if family_of(booster) == "xgboost" else _lightgbm_levels)(
        booster, table
    )


def _lightgbm(head: Any, table: Any) -> Ensemble:
    booster = booster_of(head)
    text = booster.model_to_string()  # up to the best iteration, as it predicts

    def fields(name: str) -> list[str]:
        return " ".join(re.findall(rf"\n\[?{name}(?:=|: )([^\]\n]*)", text)).split()

    if "1" in fields("is_linear"):
        raise refusal(head, "its leaves hold linear models")
    if hasattr(head, "get_params") and head.get_params().get("pred_early_stop"):
        raise refusal(head, "it stops a prediction early; set pred_early_stop=False")
    # Bits 2 and 3 of a decision's type say what is missing. Where that is zero, treelite forgets
    # the side that it goes to, so it is told that NaN is.
    kinds, features = (np.array(fields(n), np.int64) for n in ("decision_type", "split_feature"))
    holes = dict.fromkeys(features[kinds & 0b1101 == 0b0100].tolist(), 0.0)
    if holes.keys() & features[kinds & 0b1101 == 0b1000].tolist():
        raise refusal(head, "only some of its trees were fitted with zero_as_missing")
    retyped = _with_nan_for_zero(booster, text) if holes else booster
    found = through_treelite(head, lambda treelite: treelite.frontend.from_lightgbm(retyped))
    objective = "".join(fields("objective")[:1])
    if objective == "binary":
        found = found.scaled(float(re.findall(r"sigmoid:(\S+)", text)[0]))
    powers = POWERS | {"tweedie": float(next(iter(fields("tweedie_variance_power")), 1.5))}
    return replace(
        found,
        power=powers.get(objective),
        cast=_without_tiny,
        whole=np.trunc,
        holes=holes,
        levels=_lightgbm_levels(booster, table),
    )


def _without_tiny(values: Floats) -> Floats:
    return np.where(np.abs(values) <= LIGHTGBM_ZERO, 0.0, values)


def _with_nan_for_zero(booster: Any, text: str) -> Any:
    def retyped(line: re.Match[str]) -> str:
        return " ".join({"4": "8", "6": "10"}.get(kind, kind) for kind in line[0].split())

    text = re.sub(r"(?m)(?<=^decision_type=).*", retyped, without_sizes(text))
    return type(booster)(model_str=text)


def without_sizes(text: str) -> str:
    """LightGBM's model, without the length in bytes of each tree."""
    return re.sub(r"(?m)^tree_sizes=.*\n", "", text)


def _lightgbm_levels(booster: Any, table: Any) -> dict[int, list[Any]]:
    """It keeps the labels of pandas' categorical columns in order, but not which those were."""
    labels, frame = booster.pandas_categorical, nw.from_native(table, pass_through=True)
    if not labels or not isinstance(frame, nw.DataFrame):
        return {}
    dtypes = dict(enumerate(frame.schema.dtypes()))
    flags = {at for at, dtype in dtypes.items() if dtype.is_boolean()}
    found = {at for at, dtype in dtypes.items() if not dtype.is_numeric()} - flags
    if not frame.implementation.is_pandas_like():  # a file does not say what is a category
        for more in _stated_categories(booster), flags:
            found |= more if len(found) < len(labels) else set()
    if len(found) != len(labels):
        raise refusal(
            booster,
            f"it was fitted on {len(labels)} column(s) of pandas categories, and the table has "
            f"{len(found)}. Give those columns the type that they had in the fit",
        )
    return dict(zip(sorted(found), labels, strict=True))


def _stated_categories(booster: Any) -> set[int]:
    """The features that LightGBM splits as categories."""
    infos = re.search(r"(?m)^feature_infos=(.*)", booster.model_to_string(1))
    return {at for at, info in enumerate(infos[1].split() if infos else ()) if info[0] not in "[n"}


def _xgboost(head: Any, table: Any) -> Ensemble:
    booster = booster_of(head)
    learner = json.loads(booster.save_config())["learner"]
    if learner["gradient_booster"]["name"] == "gblinear":
        raise refusal(head, "its booster is gblinear, and has no trees")
    # Only its scikit-learn classes predict with the best iteration.
    best = None if booster is head else booster.attr("best_iteration")
    text = (booster if best is None else booster[: int(best) + 1]).save_raw("json").decode()
    if "c" in (booster.feature_types or ()):  # treelite refuses the labels, which we code ourselves
        text = json.dumps(json.loads(text, object_hook=_without_labels))
    found = through_treelite(head, lambda treelite: treelite.frontend.from_xgboost_json(text))
    objective, missing = learner["objective"], getattr(head, "missing", None)
    power = objective.get("tweedie_regression_param", {}).get("tweedie_variance_power")
    if sparse.issparse(table):  # a cell that is not stored is missing
        if missing == missing and missing:
            raise refusal(head, f"it takes both {missing} and a sparse table's zeros for empty")
        missing = 0.0
    has_hole = missing is not None and missing == missing
    holes = range(booster.num_features() if has_hole else 0)
    return replace(
        found,
        power=float(power) if power else POWERS.get(objective["name"].partition(":")[2]),
        precision=SINGLE,
        cast=_zero_apart if sparse.issparse(table) else as_float32,
        holes={at: float(np.float32(missing)) for at in holes},
        levels=_xgboost_levels(booster, table),
    )


def _without_labels(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if key != "cats"}


def _zero_apart(values: Floats) -> Floats:
    """A number that float32 rounds to 0 is still stored, so it is not missing."""
    return np.where(as_float32(values) == 0, values, as_float32(values))


def _xgboost_levels(booster: Any, table: Any) -> dict[int, list[Any]]:
    """Since release 3.1 it keeps the labels. Before, it went by the table's own codes."""
    frame = nw.from_native(table, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return {}
    levels = {}
    if frame.implementation.is_pandas_like():
        columns = enumerate(column for _, column in table.items())
        levels = {at: c.cat.categories.tolist() for at, c in columns if c.dtype.name == "category"}
    return levels | _stored_labels(booster)


def _stored_labels(booster: Any) -> dict[int, list[Any]]:
    if "c" not in (booster.feature_types or ()) or not hasattr(booster, "get_categories"):
        return {}
    kept = booster.get_categories(export_to_arrow=True)
    arrays = () if kept.empty() else kept.to_arrow()
    return {at: array.to_pylist() for at, (_, array) in enumerate(arrays) if array is not None}


def xgboost_matrix(booster: Any, table: Any) -> Any:
    """An array takes the booster's names and types, which it would otherwise refuse."""
    about = {"feature_names": booster.feature_names, "feature_types": booster.feature_types}
    about = {} if hasattr(table, "columns") else about
    return sys.modules["xgboost"].DMatrix(table, enable_categorical=True, **about)


def _histogram_boosting(head: Any, transformers: list[Any]) -> Ensemble:
    """It reads a category that it has not seen as empty, and keeps to itself which those are.

    After an encoder that learnt its labels from the same rows, that is the code -1 alone.
    """
    categorical = np.flatnonzero(head.is_categorical_).tolist()
    if categorical and not _gets_plain_codes(head, transformers):
        raise refusal(
            head,
            "it does not tell which categories it knows. Put OrdinalEncoder(handle_unknown="
            '"use_encoded_value", unknown_value=-1) on those columns in a pipeline before it, name '
            "them in categorical_features, and fit that: the trees come out the same",
        )
    found = through_treelite(head, lambda treelite: treelite.sklearn.import_model(head))
    power = POWERS.get(head.loss)
    return replace(
        found,
        output="exponential" if power else found.output,
        power=power,
        holes=dict.fromkeys(categorical, -1.0),
    )


def _gets_plain_codes(head: Any, transformers: list[Any]) -> bool:
    labels = Labels(breaks={})
    if transformers:
        columns = Transformed.of(np.arange(transformers[0].n_features_in_))
        made = transformed(columns, transformers, labels)
    if not labels.known or (made.source[head.is_categorical_] != CODED).any():
        return False
    parts = (part for step in transformers for part in (step, *step.get_params().values()))
    return all(
        isinstance(part.categories, str)
        and np.isnan(part.encoded_missing_value)
        and (part.unknown_value in (None, -1) or np.isnan(part.unknown_value))
        for part in parts
        if isinstance(part, OrdinalEncoder)
    )


def _forest(head: Any) -> Ensemble:
    if head.n_outputs_ > 1:
        raise refusal(head, "it has several targets")
    members = [each.tree_ for each in getattr(head, "estimators_", [head])]
    scores = slice(1, None) if len(getattr(head, "classes_", ())) == 2 else slice(None)
    trees = [_tree(each, each.value[:, 0, scores]) for each in members]
    output = "votes" if is_classifier(head) else "identity"
    intercept = np.zeros(trees[0].values.shape[1])
    return Ensemble(trees, intercept, output, divisor=len(trees), cast=as_float32)


def _gradient_boosting(head: Any) -> Ensemble:
    random = getattr(head.init_, "strategy", None) in ("stratified", "uniform")
    if random or not (head.init_ == "zero" or type(head.init_).__name__.startswith("Dummy")):
        raise refusal(head, "it starts from another model's prediction, and not from a constant")
    axes = head.learning_rate * np.eye(head.estimators_.shape[1])
    members = [(each, axes[at]) for stage in head.estimators_ for at, each in enumerate(stage)]
    trees = [_tree(each.tree_, each.tree_.value[:, 0] * axis) for each, axis in members]
    row = np.zeros((1, head.n_features_in_), np.float32)
    total = (head.decision_function if is_classifier(head) else head.predict)(row)
    intercept = np.ravel(total) - sum(each.tree_.predict(row)[0] * axis for each, axis in members)
    output = "identity" if not is_classifier(head) else "sigmoid" if len(axes) == 1 else "softmax"
    found = Ensemble(trees, intercept, output, cast=as_float32)
    return found.scaled(2.0) if head.loss == "exponential" else found


def _tree(tree: Any, values: Floats) -> Tree:
    is_leaf = tree.children_left < 0
    splits = tree.feature, tree.threshold, np.zeros_like(is_leaf), tree.missing_go_to_left > 0
    return Tree(tree.children_left, tree.children_right, *splits, values * is_leaf[:, None])
