"""The term seam: what some input columns add to a model's scores."""

from steadfit._terms.base import Effect, Term
from steadfit._terms.curve import Curve
from steadfit._terms.encoded import terms_of
from steadfit._terms.levels import Levels
from steadfit._terms.lines import Lines
from steadfit._terms.pair import Pair

KINDS: dict[str, type[Term]] = {kind.kind: kind for kind in (Lines, Levels, Curve, Pair)}

__all__ = ["KINDS", "Curve", "Effect", "Levels", "Lines", "Pair", "Term", "terms_of"]
