"""Any library's trees in one form, on the features that the library is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from steadfit._api.foreign.steps import refusal
from steadfit._losses import Loss, Squared, family_loss
from steadfit._losses.regression import SquaredAfterLog
from steadfit._types import Floats, Integers, Mask
from steadfit.exceptions import InputError

NO_TREELITE = 'To read this model, install treelite. In a clone, run: pip install ".[trees]"'
SINGLE = float(np.finfo(np.float32).eps)


class Tree(NamedTuple):
    """Arrays with an entry for each node. A feature up to the threshold goes left."""

    left: Integers  # -1 for a leaf
    right: Integers
    feature: Integers
    threshold: Floats  # of a split on categories, the position of its `Subset`
    on_categories: Mask
    blank_left: Mask
    values: Floats  # nodes × scores


class Subset(NamedTuple):
    codes: Integers
    go_right: bool  # and all other codes go the other way


def as_float32(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


@dataclass(frozen=True)
class Ensemble:
    trees: Sequence[Tree]
    intercept: Floats
    # What the sum is: "identity", "exponential", "sigmoid", "softmax", or a forest's "votes".
    output: str
    subsets: Sequence[Subset] = ()
    divisor: float = 1.0
    power: float | None = None  # of the family, if the output is "exponential"
    precision: float = float(np.finfo(np.float64).eps)
    cast: Callable[[Floats], Floats] = np.asarray  # what it does to a feature first; monotone
    whole: Callable[[Floats], Floats] = np.floor  # and then to a category's code
    # By feature: a value that counts as an empty cell, and the labels that the library codes.
    holes: dict[int, float] = field(default_factory=dict)
    levels: dict[int, list[Any]] = field(default_factory=dict)

    @property
    def amounts_loss(self) -> Loss:
        if self.output == "identity":
            return Squared()
        return SquaredAfterLog() if self.power is None else family_loss(self.power)

    def scaled(self, factor: float) -> Self:
        trees = [tree._replace(values=tree.values * factor) for tree in self.trees]
        return replace(self, trees=trees, intercept=self.intercept * factor)


def through_treelite(head: Any, load: Callable[[Any], Any]) -> Ensemble:
    """`load` makes treelite's model, given that module."""
    try:
        import treelite
        import treelite.sklearn
    except ImportError:
        raise InputError(NO_TREELITE) from None
    try:
        model = load(treelite)
    except treelite.TreeliteError as error:
        cause = str(error).splitlines()[0].rpartition(": ")[2].strip(". ")
        raise refusal(head, f"treelite cannot read it ({cause})") from None
    header = model.get_header_accessor().get_field
    if header("num_target")[0] > 1:
        raise refusal(head, "it has several targets")
    if not model.num_tree:
        raise refusal(head, "it has no trees")
    n_scores, subsets = int(header("num_class")[0]), list[Subset]()
    trees = [
        _tree(model.get_tree_accessor(at).get_field, score, n_scores, subsets)
        for at, score in enumerate(header("class_id").tolist())
    ]
    divisor = len(trees) / n_scores if header("average_tree_output")[0] else 1.0
    return Ensemble(trees, header("base_scores").copy(), header("postprocessor"), subsets, divisor)


def _tree(get: Callable[[str], Any], score: int, n_scores: int, subsets: list[Subset]) -> Tree:
    """The fields and their codes are those of treelite's serialization format 4."""
    kind, threshold = get("node_type"), get("threshold").astype(np.float64)
    threshold = np.where(get("cmp") == 2, np.nextafter(threshold, -np.inf), threshold)  # "<"
    if len(on_categories := np.flatnonzero(kind == 2)):
        codes, begin, end, right = (
            get(f"category_list{part}") for part in ("", "_begin", "_end", "_right_child")
        )
        threshold[on_categories] = len(subsets) + np.arange(len(on_categories))
        subsets += [
            Subset(codes[begin[at] : end[at]].astype(np.int64), bool(right[at]))
            for at in on_categories
        ]
    values = np.zeros((len(kind), n_scores))
    if score < 0:  # a leaf has a value for each class
        values[kind == 0] = get("leaf_vector")[
            get("leaf_vector_begin")[kind == 0, None].astype(np.int64) + np.arange(n_scores)
        ]
    else:
        values[:, score] = np.where(kind == 0, get("leaf_value"), 0)
    left, right, feature = (get(n).astype(np.int64) for n in ("cleft", "cright", "split_index"))
    return Tree(left, right, feature, threshold, kind == 2, get("default_left") > 0, values)
