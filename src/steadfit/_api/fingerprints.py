"""Which model a report is of."""

import hashlib
import os
from pathlib import Path
from typing import Any

import msgspec

from steadfit._estimators.internal import is_ours
from steadfit._model.file import as_bytes
from steadfit._model.model import Model
from steadfit._report.evidence import Fingerprint


def fingerprint(source: Any, model: Model) -> Fingerprint:
    """`source` is a file or an estimator, and `model` is what was read of it."""
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        content, of = Path(source).read_bytes(), "its file"
    elif is_ours(source):
        from steadfit._api.storage import as_file  # it imports scikit-learn

        content, of = as_bytes(as_file(source)), "its file, as it is saved"
    else:
        content = msgspec.json.encode([model.intercept, model.terms], enc_hook=lambda a: a.tolist())
        of = "its terms, as steadfit reads them"
    return Fingerprint(hashlib.sha256(content).hexdigest(), of)
