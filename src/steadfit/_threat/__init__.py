"""The threat seam: how far an input may be moved, and what that does to a linear score."""

from steadfit._threat.ball import Ball
from steadfit._threat.norms import L1Norm, L2Norm, LinfNorm, LpNorm, Norm, lp_norm
from steadfit._threat.threat import Threat, no_limits
from steadfit._threat.tolerance import Tolerance, parse_tolerance

__all__ = [
    "Ball",
    "L1Norm",
    "L2Norm",
    "LinfNorm",
    "LpNorm",
    "Norm",
    "Threat",
    "Tolerance",
    "lp_norm",
    "no_limits",
    "parse_tolerance",
]
