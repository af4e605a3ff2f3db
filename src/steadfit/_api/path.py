"""Only for the pickles of state 1, which name this module."""

from steadfit._estimators.path import RadiusPath as RadiusPath
