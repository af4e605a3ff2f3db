"""Someone else's model is read as it predicts, on every row, or else it is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import linear_model as lm
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

from steadfit import InputError, RobustClassifier, RobustRegressor, attack, certify, report

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

rng = np.random.default_rng(0)
N = 400
X = pd.DataFrame({"a": rng.normal(0, 1, N), "b": rng.uniform(0, 10, N)})
COST = 2 * X.a + X.b + rng.normal(0, 0.5, N)
BAD = np.where(COST + rng.logistic(0, 1, N) > 7, "bad", "good")


def right_at_both_ends(model, rows, radius):
    return np.all([model.predict(rows.assign(a=rows.a + d)) == BAD for d in (-radius, radius)], 0)


@pytest.mark.parametrize("label", ["bad", "good"])
def test_a_tuned_threshold_on_our_curves_keeps_its_positive_class(label):
    scoring = metrics.make_scorer(metrics.f1_score, pos_label=label)
    ours = RobustClassifier(radius=0.05, curves=True, tol=1e-2)
    model = TunedThresholdClassifierCV(ours, scoring=scoring, cv=0.3, random_state=0).fit(X, BAD)
    found = certify(model, X, BAD)
    assert found.pos_label == label
    recall = metrics.recall_score(BAD, model.predict(X), pos_label=label)
    assert found.certified_recall <= found.clean_recall == pytest.approx(recall)


@pytest.mark.parametrize(
    ("head", "scale"),
    [
        (lm.SGDClassifier(random_state=0), 30),
        (lm.Perceptron(), 30),
        (SVC(kernel="linear"), 1),
        (lm.SGDClassifier("log_loss", random_state=0), 30),
    ],
    ids=range(4),
)
@pytest.mark.parametrize("label", ["bad", "good", None])
def test_a_cutoff_on_a_score_stays_a_score(head, scale, label):
    rows, options = X * scale, {"response_method": "decision_function"}
    if label:
        scores = head.fit(rows, BAD).decision_function(rows) * (1 if label == "good" else -1)
        cutoff = float(np.quantile(scores, 0.3))
        model = FixedThresholdClassifier(head, threshold=cutoff, pos_label=label, **options)
    else:
        model = TunedThresholdClassifierCV(head, cv=2, **options)
    found = certify(model.fit(rows, BAD), rows, BAD, {"a": 0.2 * scale})
    assert found.clean_accuracy == model.score(rows, BAD)
    assert found.certified_accuracy == right_at_both_ends(model, rows, 0.2 * scale).mean()
    assert found.cutoff == pytest.approx(cutoff if label else model.best_threshold_)
    assert found.threshold is None
    assert "above a score of" in str(found)


def test_a_tie_at_a_cutoff_goes_the_way_the_model_sends_it():
    rows = X.round()
    head = lm.Perceptron().fit(rows, BAD)
    head.coef_[:], head.intercept_[:] = [-2, -1], 7
    for model in head, FixedThresholdClassifier(head), FixedThresholdClassifier(head, threshold=1):
        assert certify(model, rows, BAD, 0).clean_accuracy == model.score(rows, BAD)


@pytest.mark.parametrize(
    "model",
    [
        lm.SGDClassifier("modified_huber", random_state=0),
        SVC(kernel="linear", probability=True),
        lm.RidgeClassifier(),
    ],
    ids=str,
)
def test_a_score_that_is_no_log_odds_has_no_log_loss(model):
    found = certify(model.fit(X, BAD), X, BAD, {"a": 0.2})
    assert (found.clean_log_loss, found.worst_case_log_loss) == (None, None)
    assert found.certified_accuracy == right_at_both_ends(model, X, 0.2).mean()
    page = report(model, X, BAD, radius={"a": 0.2})
    assert not any(word in page for word in ("log-odds", "Calibration", "Log loss"))
    with pytest.raises(InputError, match="no log-odds"):
        certify(model, X, BAD, 0.2, threshold=0.3)


@pytest.mark.parametrize(
    "model", [lm.LogisticRegression(), lm.SGDClassifier("log_loss", alpha=0.1)]
)
def test_a_log_loss_is_that_of_the_models_probabilities(model):
    found = certify(model.fit(X, BAD), X, BAD, 0.2)
    for rows, loss in (
        (X, found.clean_log_loss),
        (attack(model, X, BAD, 0.2), found.worst_case_log_loss),
    ):
        assert loss == pytest.approx(metrics.log_loss(BAD, model.predict_proba(rows)))


def error(model, rows, y=COST):
    return (model.predict(rows) - np.asarray(y)) ** 2


def test_a_fill_beyond_a_clip_counts_where_it_lies():
    gappy = X.assign(b=X.b.mask(X.index > 300))
    steps = MinMaxScaler(clip=True), SimpleImputer(strategy="constant", fill_value=-1)
    model = make_pipeline(*steps, lm.Ridge()).fit(X, COST)
    assert certify(model, gappy, COST, 0.1).clean_mse == pytest.approx(error(model, gappy).mean())
    worst = np.max([error(model, X.assign(b=b)) for b in (2, 9, np.nan)], axis=0)
    inside = X.b.between(2, 9)
    found = certify(model, X[inside], COST[inside], {"b": "any"}, bounds={"b": (2, 9)})
    assert found.worst_case_mse == pytest.approx(worst[inside].mean())


@pytest.mark.parametrize(
    ("steps", "blank"),
    [
        ([SimpleImputer(strategy="constant", fill_value=-20), lm.Ridge()], True),
        (
            [
                SelectKBest(f_regression, k=2),
                SimpleImputer(fill_value=-20, strategy="constant"),
                lm.Ridge(),
            ],
            False,
        ),
        ([StandardScaler().set_output(transform="pandas"), RobustRegressor(radius=0)], True),
    ],
)
def test_any_number_covers_a_blank_just_if_the_model_takes_one(steps, blank):
    model, rows = make_pipeline(*steps).fit(X, COST), X.assign(b=9.5)
    cells = [9, 10, np.nan] if blank else [9, 10]
    y = COST + 5
    worst = np.max([error(model, rows.assign(b=b), y) for b in cells], axis=0).mean()
    found = certify(model, rows, y, {"b": "any"}, bounds={"b": (9, 10)})
    assert found.worst_case_mse == pytest.approx(worst)


CELLS = ["x", "y", "Y ", "rare", "?", "", None, np.nan, "never seen"]
IGNORING = {"handle_unknown": "ignore"}
NUMBERING = {"handle_unknown": "use_encoded_value", "unknown_value": -5}


@pytest.mark.parametrize("seen", [[], [None], [np.nan], [None, np.nan], ["?", ""]], ids=str)
@pytest.mark.parametrize(
    "steps",
    [
        [OneHotEncoder()],
        [OneHotEncoder(**IGNORING)],
        [OneHotEncoder(min_frequency=10, handle_unknown="infrequent_if_exist")],
        [OrdinalEncoder(**NUMBERING, encoded_missing_value=9)],
        [SimpleImputer(strategy="constant"), OneHotEncoder(**IGNORING)],
        [SimpleImputer(strategy="constant"), OneHotEncoder()],
    ],
    ids=range(6),
)
def test_any_label_covers_all_that_the_encoder_accepts(steps, seen):
    known = ["x", "y", "Y ", *seen]
    codes = np.arange(60) % len(known)
    train = pd.DataFrame({"job": pd.Series([known[at] for at in codes] + ["rare"], dtype=object)})
    coder = make_column_transformer((make_pipeline(*steps), ["job"]))
    model = make_pipeline(coder, lm.Ridge()).fit(train, np.append(codes**2, 1))
    rows, y = pd.DataFrame({"job": ["x", "y", "x", "y"]}), np.array([-9, 30, 0, 4])
    errors = []
    for cell in CELLS:
        try:
            errors.append(error(model, rows.assign(job=pd.Series([cell] * 4, dtype=object)), y))
        except ValueError:
            continue
    worst = np.max(errors, axis=0)
    assert certify(model, rows, y, {"job": "any"}).worst_case_mse == pytest.approx(worst.mean())
    assert error(model, attack(model, rows, y, {"job": "any"}), y) == pytest.approx(worst)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, lambda table: table.astype("category")]
)
def test_unseen_codes_and_labels_are_written_as_the_model_reads_them(convert):
    table = convert(pd.DataFrame({"grade": [1, 2, 3] * 8, "job": ["x", "y"] * 12}))
    y = np.arange(24) % 3 + np.arange(24) % 2
    model = make_pipeline(OrdinalEncoder(**NUMBERING), lm.Ridge()).fit(table, y)
    unseen = convert(pd.DataFrame({"grade": [7] * 24, "job": ["z"] * 24}))
    threat = {"grade": "any", "job": "any"}
    found = certify(model, table, y, threat)
    assert found.worst_case_mse == pytest.approx(error(model, unseen, y).mean())
    assert error(model, attack(model, table, y, threat), y) == pytest.approx(
        error(model, unseen, y)
    )


def test_a_word_that_an_imputer_takes_for_empty():
    table, y = pd.DataFrame({"job": ["x", "y", "y", "?"] * 5}), np.arange(20) % 4
    steps = SimpleImputer(missing_values="?", strategy="most_frequent"), OneHotEncoder()
    model = make_pipeline(*steps, lm.Ridge()).fit(table, y)
    assert certify(model, table, y, 0).clean_mse == pytest.approx(error(model, table, y).mean())


def tampered(model, method, change):
    """A model that strays from its coefficients, but only where `a` is above 5."""
    plain = getattr(model, method)
    setattr(
        model,
        method,
        lambda rows: np.where((rows.a > 5).to_numpy(), change(plain(rows)).T, plain(rows).T).T,
    )
    return model


@pytest.mark.parametrize("function", [certify, attack, report])
@pytest.mark.parametrize(
    ("method", "change", "cause"),
    [
        ("predict", lambda said: np.where(said == "bad", "good", "bad"), "classes"),
        ("predict_proba", lambda chances: chances[:, ::-1], "probabilities"),
    ],
)
def test_a_model_that_strays_on_one_row_is_refused(function, method, change, cause):
    model = FixedThresholdClassifier(lm.LogisticRegression().fit(X, BAD))
    tampered(model, method, change)
    late = X.assign(a=X.a.mask(X.index == N - 1, 6))
    with pytest.raises(InputError, match=f"on these rows, its own {cause}"):
        function(model, late, BAD, radius=0.1)
    with pytest.raises(InputError, match=f"on the attacked rows, its own {cause}"):
        function(model, X, BAD, radius={"a": 6})
    function(model, X, BAD, radius=0.1)


def test_a_table_in_pieces_is_checked_and_certified_whole():
    table = X.assign(job=np.where(X.b > 5, "x", "y"), cost=COST)
    coder = make_column_transformer((OneHotEncoder(**IGNORING), ["job"]), ("passthrough", ["a"]))
    model = make_pipeline(coder, lm.Ridge()).fit(table[["a", "job"]], COST)
    pieces, threat = dd.from_pandas(table, npartitions=3), {"a": 0.1, "job": "any"}
    found = certify(model, pieces[["a", "job"]], pieces.cost, threat)
    attacked = attack(model, pieces[["a", "job"]], pieces.cost, threat)
    assert found.worst_case_mse == pytest.approx(error(model, attacked).mean())
    stray = tampered(model, "predict", lambda means: means + 1)
    late = dd.from_pandas(table.assign(a=X.a.mask(X.index == N - 1, 6)), npartitions=3)
    with pytest.raises(InputError, match="its own predictions"):
        certify(stray, late[["a", "job"]], late.cost, threat)


def test_a_row_that_the_model_refuses_is_refused():
    table, y = pd.DataFrame({"job": ["x", "y"] * 200}), np.arange(400) % 2
    model = make_pipeline(OneHotEncoder(), lm.Ridge()).fit(table, y)
    table.loc[399, "job"] = "z"
    with pytest.raises(InputError, match="The model itself cannot predict these rows"):
        certify(model, table, y, {"job": "any"})


def test_a_sparse_table_is_checked_in_a_form_that_libsvm_takes():
    rows = sparse.csr_array(X.to_numpy())
    model = SVC(kernel="linear").fit(rows, BAD)
    attacked = attack(model, rows, BAD, 0.1).toarray()
    assert certify(model, rows, BAD, 0.1).certified_accuracy == model.score(attacked, BAD)
