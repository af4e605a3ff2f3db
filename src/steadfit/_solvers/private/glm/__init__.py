"""Unshrunk coefficients with standard errors. The method is in docs/private-inference.md."""

from steadfit._solvers.private.glm.baseline import with_baseline, without_baseline
from steadfit._solvers.private.glm.errors import GlmFit, conclude
from steadfit._solvers.private.glm.final import final_round
from steadfit._solvers.private.glm.pilot import fit_pilot
from steadfit._solvers.private.glm.setup import set_up
from steadfit.privacy.glm import GlmCurator

__all__ = ["GlmFit", "solve_glm"]


def solve_glm(curator: GlmCurator, *, persons: bool, hazard: bool) -> GlmFit:
    setup = set_up(curator, persons)
    setup = with_baseline(setup) if hazard else setup
    pilot = fit_pilot(setup)
    fit = conclude(setup, pilot, final_round(setup, pilot))
    return without_baseline(setup, fit) if hazard else fit
