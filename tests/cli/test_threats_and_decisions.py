"""Each option does what the argument of its name does in Python."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import steadfit as sf
from steadfit._io import limits

INPUTS = ["age", "dose", "region"]
FIT = "fit few.csv --drop cost --target ill -o m.json"


@pytest.fixture
def few(steadfit, patients):
    patients[:400].to_csv("few.csv", index=False)
    return patients[:400]


def frame_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_a_threat_in_words_and_a_threshold(steadfit, few):
    threat = '--radius "age=up 10%" --radius region=any --at-most 1 --bounds age=0:80'
    summary = steadfit(f"{FIT} {threat} --threshold balanced --positive no").stdout
    assert all(part in summary for part in ["up 10%", "worst-case AUC", "Always predicting"])
    model = sf.RobustClassifier(
        radius={"age": "up 10%", "region": "any"},
        at_most=1,
        bounds={"age": (0, 80)},
        threshold="balanced",
        pos_label="no",
    ).fit(few[INPUTS], few["ill"])
    fields = json.loads(steadfit("certify m.json few.csv --json").stdout)
    expected = sf.certify(model, few, few["ill"])
    for name in ("worst_case_auc", "certified_recall", "threshold", "worst_case_log_loss"):
        assert fields[name] == pytest.approx(getattr(expected, name))
    predicted = frame_of(steadfit("predict m.json few.csv --probability"))
    assert_allclose(predicted["probability"], model.predict_proba(few)[:, 0])
    assert predicted["prediction"].tolist() == model.predict(few).tolist()
    attacked = frame_of(steadfit("attack m.json few.csv"))
    assert (attacked != few).sum(axis=1).max() == 1
    assert attacked["age"].max() == 80


def test_each_of_several_classes_gets_a_probability(steadfit, few):
    steadfit("fit few.csv --target region --radius 0 -o m.json")
    chances = frame_of(steadfit("predict m.json few.csv --probability")).iloc[:, 3::3]
    assert list(chances) == ["probability_north", "probability_south", "probability_west"]
    assert_allclose(chances, sf.load("m.json").predict_proba(few))


def test_require_gates_on_any_field(steadfit, few, patients):
    steadfit(f"{FIT} --radius 2")
    few = patients[400:800]
    few.to_csv("few.csv", index=False)
    recall = sf.certify(sf.load("m.json"), few, few["ill"]).certified_recall

    def gate(*tests, status):
        flags = " ".join(f'--require "{test}"' for test in tests)
        return steadfit(f"certify m.json few.csv {flags}", status=status).stderr

    gate(f"certified_recall>={recall!r}", "certified_accuracy > constant_accuracy", status=0)
    missed = gate("rows>=400", f"certified_recall>{recall!r}", "clean_auc <= 50%", status=1)
    assert "certified_recall" in missed
    assert "clean_auc" in missed
    assert "rows" not in missed
    assert "'certified_recall'" in gate("certified_recal>=0.1", status=2)
    assert "certified_recall>=0.7" in gate("certified_recall", status=2)
    few[few["ill"] == "no"].to_csv("few.csv", index=False)
    assert "undefined" in gate("certified_recall>=0", status=1)


def test_a_model_no_better_than_a_constant_says_so(steadfit, few):
    few.assign(ill=np.where(np.arange(400) % 20, "no", "yes")).to_csv("few.csv", index=False)
    assert "no more accurate than always" in steadfit(f"{FIT} --radius 1").stdout


def test_a_weight_counts_like_copies_of_its_row(steadfit, few):
    copies = 1 + np.arange(400) % 3
    few.assign(n=copies).to_csv("weighted.csv", index=False)
    few.loc[few.index.repeat(copies)].to_csv("copied.csv", index=False)
    options = "--target cost --drop ill --radius 1 --json -o m.json"
    copied = json.loads(steadfit(f"fit copied.csv {options}").stdout)
    weighted = json.loads(steadfit(f"fit weighted.csv {options} --weight n").stdout)
    assert weighted["coefficients"] == pytest.approx(copied["coefficients"], rel=2e-3)
    one, other = (
        json.loads(steadfit(f"certify m.json {data} --json").stdout)["worst_case_mse"]
        for data in ("copied.csv", "weighted.csv --weight n")
    )
    assert one == pytest.approx(other)


def test_a_group_is_held_out_whole(steadfit):
    """Each site has its own column and its own level, which only its own rows can teach."""
    site = np.arange(400) % 20
    table = pd.DataFrame(np.eye(20)[site]).add_prefix("at").assign(site=site, y=site % 7 * 10.0)
    table.to_csv("sites.csv", index=False)
    leaky, honest = (
        json.loads(steadfit(f"fit sites.csv --target y --radius 0 --json {flag} site").stdout)
        for flag in ("--drop", "--group")
    )
    assert leaky["scores"]["clean_mse"] < 1e-9 < 50 < honest["scores"]["clean_mse"]
    assert honest["scores"]["rows"] == 80
    assert honest["coefficients"] == leaky["coefficients"]


def test_counts_with_curves_are_the_same_in_python_and_streamed(steadfit, few, monkeypatch):
    rng = np.random.default_rng(0)
    years = rng.uniform(0.5, 3, 400).round(2)
    visits = rng.poisson(years * np.exp(np.abs(few["age"] - 50) / 20))
    table = few[INPUTS].assign(age=few["age"].mask(few["dose"] > 8), years=years, visits=visits)
    table.to_csv("visits.csv", index=False)
    line = "fit visits.csv --target visits --family poisson --exposure years --curve age -o m.json"
    model = sf.RobustRegressor(radius={"age": "2%"}, family="poisson", curves=["age"])
    expected = model.fit(table[INPUTS], visits, exposure=years).predict(table, exposure=years)
    for _ in ("whole", "streamed"):
        summary = steadfit(f"{line} --radius age=2%").stdout
        assert all(part in summary for part in ["Poisson", "█", "▁", "deviance", "'years'"])
        predicted = frame_of(steadfit("predict m.json visits.csv"))["prediction"]
        assert_allclose(predicted, expected, rtol=5e-3)
        monkeypatch.setattr(limits, "WHOLE_TEXT_BYTES", 0)
        monkeypatch.setattr(limits, "TEXT_BYTES_AT_ONCE", 3000)
    few.to_csv("new.csv", index=False)
    rates = frame_of(steadfit("predict m.json new.csv --exposure 1"))["prediction"]
    assert_allclose(rates, sf.load("m.json").predict(few))
    table.loc[333, "visits"] = -1
    table.to_csv("visits.csv", index=False)
    assert "row 334" in steadfit(line, status=2).stderr


def test_radius_overrules_the_schemas(steadfit, few):
    Path("s.toml").write_text('[columns]\nage = {radius = "5%"}\ncost = {radius = 1}')
    radii = [
        json.loads(steadfit(f"{FIT} --schema s.toml --json {flag}").stdout)["radius"]
        for flag in ("", "--radius auto")
    ]
    assert (radii[0]["age"], radii[0]["dose"]) == ("5%", 0)
    assert radii[1]["dose"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--radius age=lots", "up 20%"),
        ("--radius 1 --at-most 0", "at least 1"),
        ("--bounds age=0-90", "LOW:HIGH"),
        ("--positive maybe", "'no', 'yes'"),
        ("--weight agee", "Did you mean 'age'"),
        ("--weight ill", "is the target"),
        ("--weight dose", "negative"),
        ("--curves --curve age", "not both"),
        ("--task classification --family poisson", "--family"),
        ("--schema schema.toml --epsilon 1 --weight age", "private fit takes no --weight"),
    ],
)
def test_a_mistake_is_named(steadfit, few, options, message):
    assert message in steadfit(f"{FIT} {options}", status=2).stderr
