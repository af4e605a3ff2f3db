"""The proof names the code as it is."""

import ast
import re
from pathlib import Path

import steadfit.privacy

FOLDER = Path(steadfit.privacy.__file__).parent
PROOF = (FOLDER / "GUARANTEE.md").read_text(encoding="utf-8")


def test_every_query_and_mechanism_has_its_step():
    paid = [
        f"{owner.name}.{method.name}"
        for path in FOLDER.glob("*.py")
        for owner in ast.parse(path.read_bytes()).body
        if isinstance(owner, ast.ClassDef)
        for method in owner.body
        if isinstance(method, ast.FunctionDef)
        and "share" in [argument.arg for argument in method.args.kwonlyargs]
    ]
    assert "Mechanisms.gaussian" in paid
    assert [name for name in paid if f"`{name}`" not in PROOF] == []


def test_what_it_names_exists():
    files = [FOLDER / target for target in re.findall(r"\]\(([^)#]+)[^)]*\)", PROOF)]
    assert [path for path in files if not path.exists()] == []
    sources = {*FOLDER.glob("*.py"), *(path for path in files if path.suffix == ".py")}
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    methods = re.findall(r"`[A-Z]\w+\.(\w+)`", PROOF)
    assert [name for name in methods if f"def {name}(" not in code] == []
