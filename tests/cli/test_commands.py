import errno
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steadfit import RobustRegressor, certify, load, save

FIT = "fit patients.csv --target cost --drop ill"
PRIVATE = "fit patients.csv --schema schema.toml --epsilon 1"


def frame_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_help_imports_no_numerics():
    script = (
        "import sys; from steadfit._cli import main\n"
        "main(['fit', '--help'], standalone_mode=False)\n"
        "print(sorted({'numpy', 'pyarrow', 'rich', 'sklearn'} & set(sys.modules)))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "--target" in output
    assert output.endswith("[]\n")


def test_the_demo_shows_both_guarantees(steadfit):
    output = steadfit("demo").stdout
    plain, robust = re.search(r"worst-case AUC +([\d.]+) +([\d.]+)", output).groups()
    assert float(robust) > float(plain) + 0.1
    assert re.search(r"rate ratio[\s\S]+\d to \d", output)
    assert output.split()[-1] == Path("steadfit-demo.html").absolute().as_uri()
    assert f"AUC below {robust}" in Path("steadfit-demo.html").read_text()
    assert all(part in output for part in ["epsilon 1 ", "public domain", "privacy is a row"])


@pytest.mark.parametrize("name", ["exact.csv", "exact.parquet", "-"])
def test_exact_data_gives_its_coefficients(steadfit, name):
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    table = pd.DataFrame({"b": b, "y": 7 + 2 * a - 3 * b, "a": a})
    table.to_csv("exact.csv", index=False)
    table.to_parquet("exact.parquet")
    line = f"fit {name} --target y --radius 0 --json"
    fields = json.loads(steadfit(line, input=table.to_csv(index=False)).stdout)
    assert (fields["rows"], fields["intercept"]) == (50, pytest.approx(7))
    assert fields["coefficients"] == pytest.approx({"a": 2, "b": -3})


def test_the_commands_agree_with_the_library(steadfit, patients):
    summary = steadfit(f"{FIT} --radius age=1 --radius dose=0.5 --norm l2 -o model.json").stdout
    assert all(part in summary for part in ["region=south", "400 held-out rows", "least squares"])
    model = RobustRegressor(radius={"age": 1, "dose": 0.5}, norm="l2")
    model.fit(patients[["age", "dose", "region"]], patients["cost"])
    predicted = frame_of(steadfit("predict model.json patients.csv"))
    assert list(predicted) == ["prediction", "lower", "upper"]
    assert_allclose(predicted.T, [model.predict(patients), *model.predict_bounds(patients)])
    fields = json.loads(steadfit("certify model.json patients.csv --radius 2 --json").stdout)
    expected = certify(model, patients, patients["cost"], radius=2)
    assert fields["worst_case_mse"] == pytest.approx(expected.worst_case_mse)


def test_holdout_does_not_change_the_model(steadfit):
    first, second = (json.loads(steadfit(f"{FIT} --holdout {h} --json").stdout) for h in (0, 0.5))
    assert first["coefficients"] == second["coefficients"]
    assert (first["scores"]["rows"], second["scores"]["rows"]) == (2000, 1000)


def fit_on_other_rows(steadfit, patients):
    patients.assign(cost=patients["cost"] + 1).to_csv("others.csv", index=False)
    steadfit("fit others.csv --target cost --drop ill --radius 1 -o model.json")


def test_max_loss_is_a_gate(steadfit, patients):
    fit_on_other_rows(steadfit, patients)
    line = "certify model.json patients.csv"
    loss = json.loads(steadfit(f"{line} --json").stdout)["worst_case_mse"]
    steadfit(f"{line} --max-loss {loss}")
    assert "misses --max-loss" in steadfit(f"{line} --max-loss {loss * 0.999}", status=1).stderr


def test_a_model_fitted_on_an_array_reads_columns_in_order(steadfit, patients):
    X = patients[["age", "dose"]]
    model = RobustRegressor().fit(X.to_numpy(), patients["cost"].to_numpy())
    save(model, "model.json")
    X.to_csv("inputs.csv", index=False)
    predicted = frame_of(steadfit("predict model.json inputs.csv"))
    assert_allclose(predicted["prediction"], model.predict(X.to_numpy()))


def test_a_private_classifier_predicts_labels_with_probability_bounds(steadfit, patients):
    result = steadfit(f"{PRIVATE} --target ill --drop cost --radius age=2 --seed 987654 -o m.json")
    assert "NOT FOR RELEASE" in result.output
    assert "987654" not in Path("m.json").read_text()
    predicted, model = frame_of(steadfit("predict m.json patients.csv")), load("m.json")
    assert (predicted["prediction"] == patients["ill"]).mean() > 0.8
    own = model.predict_proba(patients).argmax(axis=1)
    ends = [model.predict_proba(patients.assign(age=patients["age"] + d)) for d in (-2, 2)]
    ends = np.array([end[np.arange(len(own)), own] for end in ends])
    assert_allclose(predicted[["lower", "upper"]].T, [ends.min(0), ends.max(0)], rtol=1e-9)


def test_users_text_stays_text_in_the_terminal(steadfit, patients):
    patients.rename(columns={"age": "[red]age[/x]", "dose": "\x1b[2J"}).to_csv(
        "patients.csv", index=False
    )
    output = steadfit(FIT).output
    assert "[red]age[/x]" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --target cost", "absent.csv"),
        ("fit patients.csv --target costs", "Did you mean 'cost'"),
        (f"{FIT} --drop agee", "Did you mean 'age'"),
        (f"{FIT} --drop cost", "is the target"),
        (f"{FIT} --radius -1", "not negative"),
        (f"{FIT} --radius agee=1", "Did you mean 'age'"),
        (f"{FIT} --radius 1 --radius age=1", "once"),
        (f"{FIT} --radius age=1,5", "The forms are"),
        (f"{FIT} --norm l0", "linf"),
        (f"{FIT} --epsilon 1", "--schema"),
        (f"{FIT} --unit age", "--epsilon"),
        (f"{PRIVATE} --target cost --epsilon nan", "epsilon"),
        (f"{PRIVATE} --target cost --task classification", "categories"),
        (f"{PRIVATE} --target cost --unit person", "'person'"),
        ("predict patients.csv patients.csv", "not a steadfit model"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output_alone(steadfit, line, message):
    Path("out").write_text("earlier")
    result = steadfit(f"{line} -o out", status=2)
    assert result.stdout == ""
    assert message in result.stderr
    assert result.stderr.count("Error:") == 1
    assert Path("out").read_text() == "earlier"


@pytest.mark.parametrize(
    ("output", "message"), [("no/m.json", "folder"), ("patients.csv", "overwrite")]
)
def test_a_bad_output_is_refused_before_the_fit(steadfit, output, message):
    assert message in steadfit(f"{FIT} -o {output}", status=2).stderr


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), 2, "No space left"),
        (KeyboardInterrupt, 130, "Interrupted"),
    ],
)
def test_a_failed_write_leaves_the_earlier_model_whole(
    steadfit, monkeypatch, failure, status, message
):
    steadfit(f"{FIT} -o model.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def fail(_):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    assert message in steadfit(f"{FIT} --radius 3 -o model.json", status=status).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_attacked_rows_attain_the_certificate_and_intervals_hold_them(steadfit, patients):
    fit_on_other_rows(steadfit, patients)
    steadfit("attack model.json patients.csv -o attacked.csv")
    attacked = pd.read_csv("attacked.csv")
    assert attacked[["region", "cost", "ill"]].equals(patients[["region", "cost", "ill"]])
    clean, hit = (
        json.loads(steadfit(f"certify model.json {name}.csv --json").stdout)
        for name in ("patients", "attacked")
    )
    assert hit["clean_mse"] == pytest.approx(clean["worst_case_mse"], rel=1e-9)
    line = "predict model.json attacked.csv --coverage 0.9"
    assert "steadfit calibrate" in steadfit(line, status=2).stderr
    steadfit("calibrate model.json patients.csv")
    intervals = frame_of(steadfit(line))
    covered = patients["cost"].between(intervals["lower"], intervals["upper"])
    assert covered.mean() == pytest.approx(0.9, abs=0.002)


@pytest.mark.parametrize(
    ("method", "name"),
    [("two-stage", "TwoStageRegressor"), ("early-stopped", "EarlyStoppedRegressor")],
)
def test_method_chooses_the_estimator(steadfit, patients, method, name):
    steadfit(f"{FIT} --method {method} --radius 0.1 -o model.json")
    model = load("model.json")
    assert type(model).__name__ == name
    assert model.score(patients, patients["cost"]) > 0.95


@pytest.mark.parametrize(
    ("target", "classes"),
    [("ill", ["no", "yes"]), ("region", ["north", "south", "west"]), ("old", [0, 1])],
)
def test_the_task_is_told_from_the_target(steadfit, patients, target, classes):
    table = patients.assign(old=(patients["age"] > 50).astype(int))
    table.to_csv("patients.csv", index=False)
    assert "classification" in steadfit(f"fit patients.csv --target {target} -o m.json").stdout
    predicted = frame_of(steadfit("predict m.json patients.csv"))["prediction"]
    assert load("m.json").classes_.tolist() == classes
    fields = json.loads(steadfit("certify m.json patients.csv --json").stdout)
    assert fields["clean_accuracy"] == (predicted == table[target]).mean() > 0.5


@pytest.mark.parametrize("labels", [("no", "yes"), ("0", "1")])
def test_na_in_a_two_class_target_is_missing_in_fit_and_certify(steadfit, patients, labels):
    ill = patients["ill"].map(dict(zip(("no", "yes"), labels, strict=True)))
    patients.assign(ill=ill.mask(patients.index < 70, "NA")).to_csv("patients.csv", index=False)
    fitted = json.loads(steadfit("fit patients.csv --target ill -o m.json --json").stdout)
    certified = json.loads(steadfit("certify m.json patients.csv --json").stdout)
    assert (fitted["rows"], certified["rows"], len(fitted["classes"])) == (1930, 1930, 2)


@pytest.mark.parametrize(
    ("pattern", "message"), [("{}-01-01", "dates"), ("name {}", "limit is 30")]
)
def test_a_target_of_dates_or_names_is_refused(steadfit, patients, pattern, message):
    patients[:40].assign(y=[pattern.format(1980 + n) for n in range(40)]).to_csv(
        "t.csv", index=False
    )
    assert message in steadfit("fit t.csv --target y", status=2).stderr


def test_a_model_from_the_command_reads_its_table_in_python(steadfit, patients):
    table = patients.assign(ill=patients["ill"].str[0])
    table.to_csv("patients.csv", index=False)
    fields = json.loads(steadfit("fit patients.csv --target cost -o model.json --json").stdout)
    model = load("model.json")
    assert_allclose(
        model.predict(table), frame_of(steadfit("predict model.json patients.csv"))["prediction"]
    )
    # The held-out scores are for the saved model's threat, not for the refit's own "auto".
    assert fields["scores"]["max_shift"] == pytest.approx(
        certify(model, table, table["cost"]).max_shift, rel=0.02
    )


def test_scores_stand_beside_a_constant_and_notes_reach_the_report(steadfit, patients):
    patients.assign(age=patients["age"].mask(patients.index < 7)).to_csv("gaps.csv", index=False)
    result = steadfit("fit gaps.csv --target cost --holdout 0 --report report.html")
    (constant,) = re.findall(r"mean has an RMSE of ([\d.]+)\.", result.stdout)
    assert float(constant) == pytest.approx(patients["cost"].std(ddof=0), rel=1e-3)
    assert "age" in Path("report.html").read_text().split(">Notes<")[1].split("</ul>")[0]


def test_a_schema_makes_categories_of_numbers_among_a_word(steadfit, patients):
    stage = np.where(patients.index == 50, "late", patients.index % 2)
    patients.assign(stage=stage).to_csv("stages.csv", index=False)
    assert "categories in a --schema" in steadfit("fit stages.csv --target cost", status=2).stderr
    Path("stage.toml").write_text('columns.stage.categories = ["0", "1", "late"]')
    fields = json.loads(steadfit("fit stages.csv --target cost --schema stage.toml --json").stdout)
    assert "stage=late" in fields["coefficients"]


def test_a_robust_model_keeps_to_the_limits_of_its_schema(steadfit):
    Path("doses.csv").write_text("dose,day,y\n100,1,20\n150,0,15\n200,0,10\n250,1,5\n")
    Path("doses.toml").write_text("[columns]\ndose = {min = 100, max = 250}")
    Path("new.csv").write_text("dose,day\n9999,0\n250,0\n-5,0\n100,0\n")
    steadfit("fit doses.csv --target y --radius 1 --schema doses.toml -o m.json")
    predicted = frame_of(steadfit("predict m.json new.csv"))["prediction"]
    assert predicted.tolist() == pytest.approx([5, 5, 20, 20], abs=0.5)
    assert predicted[0] == predicted[1]


@pytest.mark.parametrize(
    "line",
    [
        "predict m.json patients.csv --status --reasons 2",
        "certify m.json patients.csv",
        "certify m.json patients.csv --report r.html",
        "export m.json --format sql",
        "export m.json --format onnx -o m.onnx",
    ],
)
def test_a_saved_model_is_used_without_scikit_learn_or_numba(steadfit, line):
    steadfit("fit patients.csv --target cost --radius age=2 -o m.json")
    # A report makes a plain fit, for which it needs SciPy's optimisers.
    heavy = {"numba", "pandas", "sklearn", *["scipy.optimize"] * ("--report" not in line)}
    script = (
        "import sys; from steadfit._cli import main\n"
        "main(sys.argv[1:], standalone_mode=False)\n"
        f"print(sorted({heavy} & set(sys.modules)))"
    )
    run = subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True)
    assert run.stdout.endswith(b"[]\n"), run.stderr
