import html
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from steadfit import (
    InputError,
    PrivateGLM,
    RobustClassifier,
    RobustRegressor,
    Schema,
    SteadfitWarning,
    attack,
    certify,
    report,
)
from steadfit._cli import main
from tests.report.conftest import drawn, number_after, numbers_after, section, top, words

RADII = {"age": 2, "dose": 0.5}
COLUMNS = ["age", "dose", "region"]


def test_a_regression_states_what_is_proved_and_what_is_measured(patients, tmp_path):
    X, y = patients[COLUMNS], patients["cost"]
    model = RobustRegressor(radius=RADII).fit(X, y)
    page = report(model, X, y, tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text(encoding="utf-8") == page
    parts = np.abs(model.coef_[:2]) * [2, 0.5]
    worst = np.sqrt(np.mean((np.abs(y - model.predict(X)) + parts.sum()) ** 2))
    assert 0 <= number_after("by more than", top(page)) - parts.sum() < 1e-3
    assert 0 <= number_after("takes the error (RMSE) above", top(page)) - worst < 1e-2
    assert number_after("mean has an RMSE of", top(page)) == pytest.approx(y.std(ddof=0), rel=1e-3)
    assert "age may be off by 2, dose by 0.5, all at once" in top(page)
    assert number_after("age", section(page, "sources")) == pytest.approx(parts[0], abs=1e-3)
    shown = number_after("dose tolerance 0.5", section(page, "coefficients"))
    assert shown == pytest.approx(model.coef_[1], abs=1e-3)
    assert "not differentially private" in section(page, "command")


def test_it_tells_whether_the_fit_saw_the_rows(patients):
    X, y = patients[COLUMNS], patients["cost"]
    model = RobustRegressor(radius=RADII).fit(X[:1500], y[:1500])
    shuffled = X[:1500].sample(frac=1, random_state=0)
    assert "The fit saw these rows" in top(report(model, shuffled, y[shuffled.index]))
    assert "The fit saw these rows, or many" in top(report(model, X, y))
    assert "not the table that the model was fitted on" in top(report(model, X[1500:], y[1500:]))
    assert "None were given" in top(report(model))


def test_the_cost_of_robustness_is_against_least_squares(steadfit, patients):
    X, y = patients[COLUMNS], patients["cost"]
    model = RobustRegressor(radius={"age": 8, "region": "any"}).fit(X, y)
    coder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    plain = certify(make_pipeline(coder, LinearRegression()).fit(X, y), X, y, model.radius)
    ours = certify(model, X, y)
    expected = np.sqrt([ours.clean_mse, plain.clean_mse, ours.worst_case_mse, plain.worst_case_mse])
    fit = "fit patients.csv --target cost --drop ill --radius age=8 --radius region=any"
    steadfit(f"{fit} --holdout 0 --report r.html")
    cost = section(Path("r.html").read_text(encoding="utf-8"), "cost")
    assert numbers_after("plain RMSE", cost, 4) == pytest.approx(expected, rel=1e-3)
    assert 'id="cost"' not in report(model, X[:500], y[:500])


@pytest.mark.parametrize(
    ("target", "title", "field"),
    [
        ("cost", "Worst-case RMSE", lambda found: found.worst_case_mse**0.5),
        ("ill", "Worst-case AUC", lambda found: found.worst_case_auc),
        ("region", "Certified accuracy", lambda found: 100 * found.certified_accuracy),
    ],
)
def test_the_curve_is_the_certificate_at_each_attack_size(patients, target, title, field):
    X, y = patients[["age", "dose", "cost"]].drop(columns=target, errors="ignore"), patients[target]
    model = (RobustRegressor if target == "cost" else RobustClassifier)(radius="1%").fit(X, y)
    across, curve = drawn(report(model, X, y), title)
    for at in 0, 7, 11, -1:
        found = certify(model, X, y, radius=f"{across[at] / 50}%")
        assert curve[at] == pytest.approx(field(found), rel=2e-3)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_two_classes_get_roc_curves_a_confusion_table_and_calibration(patients, positive):
    X, y = patients[COLUMNS], patients["ill"]
    model = RobustClassifier(radius=RADII, threshold=0.4, pos_label=positive).fit(X, y)
    page, order = report(model, X, y), [positive, *{"yes", "no"} - {positive}]
    for style, title, rows in ("ours", "On clean", X), ("other", "At worst", attack(model, X, y)):
        counts = metrics.confusion_matrix(y, model.predict(rows), labels=order)
        assert numbers_after(title, section(page, "predictions"), 4) == [*counts.ravel()]
        alarms, recall = drawn(page, "ROC curve", style)
        auc = metrics.roc_auc_score(y == "yes", model.decision_function(rows))
        assert np.trapezoid(recall, alarms) / 1e4 == pytest.approx(auc, abs=3e-3)
    chance = model.predict_proba(X)[:, list(model.classes_).index(positive)]
    highest = (y == positive)[chance > np.quantile(chance, 0.9)].mean()
    assert drawn(page, "Calibration")[1][-1] == pytest.approx(100 * highest, abs=0.1)


def test_the_sampling_intervals_agree_with_a_bootstrap(patients):
    X, rng = patients[["age", "dose"]][:600], np.random.default_rng(0)
    cost, ill = patients["cost"][:600].to_numpy(), (patients["ill"][:600] == "yes").to_numpy()
    regressor = RobustRegressor(radius=1.0).fit(X, cost)
    classifier = RobustClassifier(radius=0.1).fit(X, ill)
    errors, scores = cost - regressor.predict(X), classifier.decision_function(X)
    for page, name, figure in [
        (report(regressor, X, cost), "RMSE", lambda at: np.sqrt(np.mean(errors[at] ** 2))),
        (report(classifier, X, ill), "AUC", lambda at: _auc(ill[at], scores[at])),
        (report(classifier, X, ill), "recall", lambda at: 100 * np.mean(scores[at][ill[at]] > 0)),
    ]:
        low, high = np.quantile(
            [figure(at) for at in rng.integers(0, 600, (600, 600))], [0.025, 0.975]
        )
        shown = numbers_after(name, section(page, "error"), 3)[1:]
        assert shown == pytest.approx([low, high], abs=0.15 * (high - low))


def _auc(y, scores):
    return (stats.rankdata(scores)[y].mean() - (y.sum() + 1) / 2) / (~y).sum()


def test_requirements_pass_or_fail_and_a_limit_says_that_it_is_a_square(patients):
    X, y = patients[COLUMNS], patients["cost"]
    model = RobustRegressor(radius=RADII).fit(X[:1000], y[:1000])
    X, y = X[1000:], y[1000:]
    found = certify(model, X, y)
    text = top(report(model, X, y, require="clean_mse<constant_mse", max_loss=9))
    assert "fails 1 of 2 requirements. Pass clean_mse < constant_mse" in text
    missed = text.partition("Fail worst_case_loss <= 9 ")[2]
    assert 0 <= number_after("a mean squared error, is", missed) - found.worst_case_mse < 0.01
    assert "against a limit of 3." in missed
    assert "passes its requirement" in top(report(model, X, y, max_loss=found.worst_case_mse))


def test_a_factor_stays_together_and_says_what_it_is_measured_from(patients):
    X, y = patients[COLUMNS], patients["cost"]
    model = RobustRegressor(radius=RADII).fit(X, y)
    table = section(report(model), "coefficients")
    levels = sorted(set(X.region))
    assert re.search(r"region no reference level: .*? " + r" \d+ rows \S+ ".join(levels), table)
    average = X.region.value_counts(normalize=True)[levels] @ model.coef_[2:]
    assert number_after("an unknown level, has", table) == pytest.approx(average, rel=1e-3)
    coder = make_column_transformer(
        (OneHotEncoder(drop="first"), ["region"]), remainder="passthrough"
    )
    theirs = make_pipeline(coder, LogisticRegression(max_iter=999)).fit(X, patients["ill"])
    page = report(theirs, X, patients["ill"], radius={"region": "any", "age": "up 10%"})
    assert f"reference: {levels[0]}; it may be any level" in section(page, "coefficients")
    assert "age may be too high by 10%; region may be anything at all" in top(page)


def test_curves_are_drawn_with_their_band_under_the_schemas_captions(patients, tmp_path):
    X, y = patients[["age", "dose"]], patients["cost"]
    (tmp_path / "s.toml").write_text(
        '[columns]\nage = { label = "Age", units = "years", radius = 3 }\n'
        'cost = { label = "Cost of care", units = "euros" }\n'
    )
    model = RobustRegressor(curves=["age"], schema=Schema.read(tmp_path / "s.toml")).fit(X, y)
    page = report(model, X, y)
    assert "regression of Cost of care" in top(page)
    assert "Age may be off by 3 years" in top(page)
    assert re.search(r"\(RMSE\) above [\d.]+ euros", top(page))
    across, values = drawn(page, "Age")
    ages = X.age.min() + across / 100 * np.ptp(X.age)
    assert values == pytest.approx(np.interp(ages, *model.curves_["age"]), abs=0.02)
    reached = np.interp(ages[:, None] + np.linspace(-3, 3, 601), *model.curves_["age"])
    band = np.append(reached.min(axis=1), reached.max(axis=1)[::-1])
    assert drawn(page, "Age", "band")[1] == pytest.approx(band, abs=0.02)
    assert 'class="rows"' in page


def test_counts_are_judged_in_deviance_and_shifted_by_a_factor(patients):
    X, years = patients[["age", "dose"]], np.linspace(0.5, 2, len(patients))
    y = np.random.default_rng(0).poisson(years * np.exp(X.age / 40))
    model = RobustRegressor(radius={"age": 1}, family="poisson").fit(X, y, exposure=years)
    y = np.random.default_rng(1).poisson(years * np.exp(X.age / 40))
    text = top(report(model, X, y, exposure=years, max_loss=99))
    deviance = certify(model, X, y, exposure=years).worst_case_deviance
    assert "Robust Poisson regression" in text
    assert number_after("Here the worst-case deviance is", text) == pytest.approx(
        deviance, rel=1e-3
    )
    assert 0 <= number_after("a factor of", text) - np.exp(model.coef_[0]) < 1e-3


def test_radius_zero_promises_nothing(patients):
    X, y = patients[["age", "dose"]], patients["ill"]
    text = words(report(RobustClassifier(radius=0).fit(X, y), X, y))
    assert "nothing is proved" in text
    assert "the log-odds of 'yes'" in text
    assert not re.search("proved,|certified|worst|attack", text)


def test_a_model_that_ignores_every_column(patients):
    X, y = patients[["age", "dose"]], patients["cost"]
    page = report(RobustRegressor(radius=1e3).fit(X, y), X, y)
    assert "moves a prediction at all." in top(page)
    assert "does no better than a constant" in top(page)
    assert "From nowhere" in section(page, "sources")


@pytest.mark.parametrize("scale", [1e-60, 1e-7, 1e60])
def test_a_target_of_any_size_is_drawn_inside_the_frame(patients, scale):
    X, y = patients[["age", "dose"]], patients["cost"] * scale
    page = report(RobustRegressor(radius=1).fit(X, y), X, y)
    places = np.array(re.findall(r"[ M]([\d.]+),([\d.]+)", "".join(re.findall(' d="(.*)"', page))))
    assert page.count("<figure>") == 3
    assert len(places) > 1000
    assert places.astype(float).max() <= 100


@pytest.mark.parametrize("radius", [0, 2])
def test_a_private_page_uses_no_rows(private, patients, radius):
    model = private(radius, holdout=0.2)
    with pytest.warns(SteadfitWarning, match="shows no score on rows"):
        page = report(model, patients, patients["cost"])
    assert page == report(model)
    assert "not for release" in top(page)
    assert "On 400 rows that the fit never saw" in top(page)
    assert "use PrivateGLM" in section(page, "coefficients")
    assert ("Shift against input error size" in page) == bool(radius)
    points = " ".join(model.privacy_statement().split()).split(" - ")[1:]
    assert all(point[:60].partition(".")[0] in section(page, "privacy") for point in points)


def test_a_private_page_draws_the_shift(private):
    model = private(radius=2, seed=None)
    page = report(model)
    assert "For release? Yes" in top(page)
    across, shifts = drawn(page, "Bound on the shift")
    assert shifts == pytest.approx(across / 50 * 2 * abs(model.coef_[0]), abs=0.01)
    assert "age tolerance 2, clipped to [" in section(page, "coefficients")


def test_a_glm_gets_a_forest_plot(patients, schema_file):
    model = PrivateGLM("binomial", epsilon=50, schema=schema_file, random_state=0)
    page = report(model.fit(patients.drop(columns="ill"), patients["ill"]))
    assert "Odds ratios, with 95% intervals" in section(page, "effects")
    lines = np.array(re.findall(r'class="ours" x1="([\d.]+)%" x2="([\d.]+)%"', page), float)
    inside = (lines > 0) & (lines < 100)
    assert stats.pearsonr(lines[inside], model.conf_int()[1:][inside])[0] > 0.9999


@pytest.mark.parametrize("privacy", ["", "--schema schema.toml --epsilon 1 "])
def test_the_commands_write_reports(patients, schema_file, monkeypatch, privacy):
    monkeypatch.chdir(schema_file.parent)
    patients.to_csv("t.csv", index=False)
    patients.assign(cost=patients["cost"] + 1).to_csv("u.csv", index=False)
    for line, seed, rows, status in [
        (f"fit t.csv --target cost {privacy}-o m.json", " --seed=918273", "400 held-out rows", 0),
        ("certify m.json u.csv --radius age=3 --max-loss 1", "", "2,000 rows of u.csv", 1),
    ]:
        assert CliRunner().invoke(main, f"{line} --report r.html{seed}").exit_code == status
        page = Path("r.html").read_text(encoding="utf-8")
        assert f"steadfit {line}" in section(page, "command")
        assert (f"Measured, on {rows}" in page) == ("RMSE" in page) == (not privacy)
        assert (
            ("918273" in page) == ("a refit that never saw" in page) == bool(seed and not privacy)
        )
    assert ("fails its requirement" in top(page)) == (not privacy)
    assert "age tolerance 3" in section(page, "coefficients")


def test_five_thousand_columns_are_folded(wide):
    shown, folded = report(wide).split("<details>")
    assert shown.count("<tr>") < 50
    assert folded.count("<bdi>x") == 5000
    assert "Not shown: 4,970 more" in shown
    assert "(4,993 other columns)" in shown


def test_a_notebook_gets_the_page_in_a_frame(hostile):
    page = report(*hostile)
    (content,) = re.fullmatch(
        r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', page._repr_html_()
    ).groups()
    assert html.unescape(content) == page
    assert len(repr(page)) < 80


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["r.html"], {}, "goes in path="),
        ([], {"max_loss": 1}, "need rows"),
        ([], {"require": "auc is high"}, "is not a condition"),
    ],
)
def test_bad_arguments_are_named(wide, arguments, options, message):
    with pytest.raises(InputError, match=message):
        report(wide, *arguments, **options)
