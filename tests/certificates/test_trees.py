"""Trees of other libraries, against each library's own predictions on a full grid."""

import itertools
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn import ensemble, metrics, tree
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler

from steadfit import InputError, attack, certify, plot, report

# Cells are multiples of 1/4, so thresholds are multiples of 1/8, and this step meets every bin.
STEP, LEVELS, NUMBERS, ROWS = 1 / 16, ["east", "north", "south", "west"], ["a", "b b", "c"], 24
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.integers(-4, 5, (400, 3)) / 4, columns=NUMBERS)
TABLE["zone"] = pd.Categorical(rng.choice(LEVELS, 400))
AMOUNT = (
    np.sin(3 * TABLE["a"] * TABLE["b b"] + TABLE["zone"].cat.codes)
    + 2 * (TABLE["c"] == 0)
    + rng.normal(0, 0.3, 400)
).to_numpy()
GAPS = TABLE.assign(a=TABLE["a"].mask(rng.random(400) < 0.15))
GAPS["zone"] = GAPS["zone"].mask(rng.random(400) < 0.1)
PLAIN = TABLE[NUMBERS]
CODES = PLAIN.assign(zone=TABLE["zone"].cat.codes.astype(int))
AMOUNT = AMOUNT + GAPS["a"].isna().to_numpy()
COUNT, TWO, THREE = rng.poisson(np.exp(AMOUNT / 2)), AMOUNT > 0.3, np.digitize(AMOUNT, [-0.2, 0.8])

LGB = {"n_estimators": 8, "num_leaves": 8, "learning_rate": 0.5, "verbose": -1, "n_jobs": 1}
LGB |= {"min_data_per_group": 5, "min_child_samples": 5}
XGB = {"n_estimators": 8, "max_depth": 3, "n_jobs": 1, "enable_categorical": True}
HIST = {"max_iter": 8, "max_leaf_nodes": 8, "learning_rate": 0.5}
FOREST = {"n_estimators": 6, "max_depth": 5, "random_state": 0}


def coded(encoder, *steps, **options):
    numbers = make_pipeline(*steps) if steps else "passthrough"
    return make_column_transformer((numbers, NUMBERS), (encoder, ["zone"]), **options)


def one_hot():
    return OneHotEncoder(handle_unknown="ignore")


def ordinal():
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)


def histograms(kind, encoder=None):
    return make_pipeline(coded(encoder or ordinal()), kind(**HIST, categorical_features=[3]))


CASES = {
    "lightgbm": (lgb.LGBMRegressor(**LGB), GAPS, AMOUNT),
    "lightgbm, zeros missing": (lgb.LGBMRegressor(**LGB, zero_as_missing=True), GAPS, AMOUNT),
    "lightgbm, counts": (lgb.LGBMRegressor(**LGB, objective="tweedie"), TABLE, COUNT),
    "lightgbm, two": (lgb.LGBMClassifier(**LGB, sigmoid=0.7), GAPS, np.where(TWO, "bad", "good")),
    "lightgbm, three": (lgb.LGBMClassifier(**LGB), GAPS, THREE),
    "lightgbm, forest": (
        lgb.LGBMRegressor(**LGB, boosting_type="rf", subsample=0.6, subsample_freq=1),
        PLAIN.astype("f4"),
        AMOUNT,
    ),
    "lightgbm, codes": (lgb.LGBMRegressor(**LGB, categorical_column=3), CODES, AMOUNT),
    "xgboost": (xgb.XGBRegressor(**XGB, max_cat_to_onehot=1), GAPS, AMOUNT),
    "xgboost, float32": (xgb.XGBRegressor(**XGB, missing=0.5), PLAIN.astype("f4"), AMOUNT),
    "xgboost, counts": (xgb.XGBRegressor(**XGB, objective="count:poisson"), TABLE, COUNT),
    "xgboost, dart": (xgb.XGBClassifier(**XGB, booster="dart", rate_drop=0.3), GAPS, TWO),
    "xgboost, three": (xgb.XGBClassifier(**XGB), GAPS, THREE),
    "xgboost, sparse": (
        make_pipeline(coded(one_hot(), sparse_threshold=1), xgb.XGBRegressor(**XGB)),
        GAPS,
        AMOUNT,
    ),
    "histograms": (histograms(ensemble.HistGradientBoostingRegressor), GAPS, AMOUNT),
    "histograms, counts": (ensemble.HistGradientBoostingRegressor("poisson", **HIST), PLAIN, COUNT),
    "histograms, three": (histograms(ensemble.HistGradientBoostingClassifier), GAPS, THREE),
    "boosting, filled": (
        make_pipeline(
            coded(one_hot(), SimpleImputer(add_indicator=True), StandardScaler()),
            ensemble.GradientBoostingRegressor(**FOREST),
        ),
        GAPS,
        AMOUNT,
    ),
    "boosting, two": (
        ensemble.GradientBoostingClassifier(loss="exponential", **FOREST),
        PLAIN,
        TWO,
    ),
    "forest, scaled": (
        make_pipeline(coded(ordinal(), MinMaxScaler()), ensemble.RandomForestRegressor(**FOREST)),
        GAPS.astype(dict.fromkeys(NUMBERS, "f4")),
        AMOUNT,
    ),
    "forest, two": (ensemble.RandomForestClassifier(6, random_state=0), GAPS[NUMBERS], TWO),
    "forest, three": (ensemble.RandomForestClassifier(**FOREST), PLAIN, THREE),
    "tree": (tree.DecisionTreeRegressor(max_depth=6, random_state=0), GAPS[NUMBERS], AMOUNT),
}
THREATS = [
    ({"a": 0.25, "b b": 0.125, "c": "up 0.25", "zone": "any"}, None),
    ({"a": "any", "b b": "50%", "zone": "any"}, None),
    ({"a": "any", "b b": 0.25, "c": 0.25, "zone": "any"}, 1),
    ({"a": 0.25, "b b": 0.25, "c": "down 0.25", "zone": "any"}, 2),
]


def candidates(cell, words, name):
    if name == "zone":
        return [*LEVELS, np.nan, "nowhere"] if isinstance(cell, str | float) else range(-1, 6)
    if words == "any":
        return [*np.arange(-1, 1.01, STEP), np.nan]
    side, _, size = str(words).rpartition(" ")
    size = abs(cell) / 2 if size == "50%" else float(size)
    if np.isnan(cell):
        return []
    return cell + np.arange(-size * (side != "up"), size * (side != "down") + 0.01, STEP)


def grid(X, radius, at_most):
    """Every attack on every row, and the row that each comes from."""
    rows, owners = [], []
    for at, row in enumerate(X.astype(object).to_numpy()):
        sets = [
            [cell, *(c for c in candidates(cell, radius.get(name, 0), name) if c != cell)]
            for name, cell in zip(X, row, strict=True)
        ]
        chosen = np.indices(list(map(len, sets))).reshape(len(sets), -1)
        chosen = chosen[:, (chosen > 0).sum(axis=0) <= (at_most or len(sets))]
        rows.append(
            np.column_stack([np.array(s, object)[c] for s, c in zip(sets, chosen, strict=True)])
        )
        owners += [at] * chosen.shape[1]
    types = {name: "category" if X[name].dtype == "category" else X[name].dtype for name in X}
    return pd.DataFrame(np.vstack(rows), columns=X.columns).astype(types), np.array(owners)


def losses(model, X, y):
    """What an attack makes as large as it can."""
    if not is_classifier(model):
        return (model.predict(X) - y) ** 2
    chances, is_own = model.predict_proba(X).astype(float), model.classes_ == y[:, None]
    rival, own = np.where(is_own, 0, chances).max(axis=1), chances[is_own]
    return rival - own if "Forest" in type(model).__name__ else np.log(rival / own)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", CASES)
def test_a_full_grid_equals_the_certificate_and_the_attack(case):
    model, X, y = CASES[case]
    model.fit(X, y)
    X, y, close = X[:ROWS], y[:ROWS], 1e-4 if "xgboost" in case or X["a"].dtype == "f4" else 1e-8
    for radius, at_most in THREATS[list(CASES).index(case) % 2 :: 2]:
        radius = {name: words for name, words in radius.items() if name in X}
        threat = {"radius": radius, "at_most": at_most, "bounds": {"a": (-1, 1)}}
        tried, owners = grid(X, radius, at_most)
        kept = ~(tried["a"].abs() > 1)
        if case == "boosting, two":  # it refuses an empty cell
            kept &= tried["a"].notna()
        if case.startswith("xgboost") and "sparse" not in case and "zone" in X:  # it refuses others
            kept &= tried["zone"] != "nowhere"
            tried["zone"] = tried["zone"].cat.set_categories(LEVELS)
        worst = np.full(ROWS, -np.inf)
        np.maximum.at(worst, owners[kept], losses(model, tried[kept], y[owners[kept]]))
        found, attacked = certify(model, X, y, **threat), attack(model, X, y, **threat)
        assert found.exact_share == 1
        if is_classifier(model):
            assert found.clean_accuracy == model.score(X, y)
            assert found.certified_accuracy == np.mean(worst < -1e-12)
            assert found.row_radius is None
        else:
            assert worst.mean() <= found.worst_case_mse <= worst.mean() * (1 + close)
        if "counts" not in case:  # whose attack is on the deviance
            assert losses(model, attacked, y) == pytest.approx(worst, rel=close, abs=close)
        else:
            power = 1.5 if "lightgbm" in case else 1
            deviance = metrics.mean_tweedie_deviance(y, model.predict(attacked), power=power)
            assert found.worst_case_deviance == pytest.approx(deviance, rel=close)
        changed = attacked.astype(object).ne(X.astype(object)) & (attacked.notna() | X.notna())
        assert changed.sum(axis=1).max() <= (at_most or len(radius))


@pytest.mark.parametrize(
    "model",
    [
        lgb.LGBMRegressor(**LGB),
        xgb.XGBRegressor(**XGB),
        ensemble.HistGradientBoostingRegressor(**HIST),
        tree.DecisionTreeRegressor(),
        make_pipeline(StandardScaler(), tree.DecisionTreeRegressor()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_threshold_is_placed_to_the_last_bit(model):
    x = np.repeat([[0.1], [0.7]], 50, axis=0)
    model.fit(x, x[:, 0] > 0.4)
    low, high = 0.1, 0.8
    while np.nextafter(low, 1) < high:
        middle = low / 2 + high / 2
        low, high = (
            (low, middle) if model.predict(np.array([[middle]]))[0] > 0.5 else (middle, high)
        )
    for limit, crosses in (low, False), (high, True):
        threat = {"radius": 1, "bounds": (0, limit)}
        assert (certify(model, x[:1], [0], **threat).worst_case_mse > 0.5) == crosses
        assert (model.predict(attack(model, x[:1], [0], **threat))[0] > 0.5) == crosses


@pytest.mark.parametrize("at_most", [None, 2])
def test_the_bound_holds_when_the_budget_runs_out(monkeypatch, at_most):
    generator = np.random.default_rng(1)
    X, y = generator.integers(0, 4, (600, 6)).astype(float), generator.normal(size=600)
    model = lgb.LGBMRegressor(**LGB | {"n_estimators": 40}).fit(X, y)
    moves = np.array(list(itertools.product([-1, 0, 1], repeat=6)))
    moves = moves[np.count_nonzero(moves, axis=1) <= (at_most or 6)]
    X, y = X[:ROWS], y[:ROWS]
    said = model.predict((X[:, None] + moves).reshape(-1, 6)).reshape(ROWS, -1)
    worst, shift = (
        ((said - y[:, None]) ** 2).max(axis=1).mean(),
        abs(said.T - model.predict(X)).max(),
    )
    found = certify(model, X, y, 1, at_most=at_most)
    assert (found.worst_case_mse, found.max_shift) == pytest.approx((worst, shift), rel=1e-8)
    assert sum(found.shift_by_column.values()) == pytest.approx(shift)
    assert "Exact for" not in repr(found)
    for budget in 1, 20_000, 60_000:
        monkeypatch.setattr("steadfit._certify.trees.BUDGET", budget)
        found = certify(model, X, y, 1, at_most=at_most)
        reached = np.mean((model.predict(attack(model, X, y, 1, at_most=at_most)) - y) ** 2)
        assert reached <= worst * (1 + 1e-12)
        assert found.worst_case_mse >= worst
        assert found.max_shift >= shift
        assert (found.exact_share < 1) == (found.worst_case_mse > reached * (1 + 1e-7))
        assert budget > 1 or "Exact for" in repr(found)


def stopped_early(library):
    """An estimator whose later trees are not used."""
    held_out = {"eval_set": [(GAPS[300:], 1 * TWO[300:])]}
    if library == "xgboost":
        model = xgb.XGBClassifier(**XGB | {"n_estimators": 50}, early_stopping_rounds=5, eta=1)
        return model.fit(GAPS[:300], 1 * TWO[:300], **held_out, verbose=False)
    model = lgb.LGBMClassifier(**LGB | {"n_estimators": 50}, early_stopping_rounds=5)
    return model.fit(GAPS[:300], 1 * TWO[:300], **held_out)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["lightgbm.txt", "xgboost.json", "xgboost.ubj"])
def test_a_booster_and_its_file_get_the_certificate_of_their_estimator(steadfit, name):
    model, radius = stopped_early(name.partition(".")[0]), {"a": 0.25, "b b": 0.25, "zone": "any"}
    X, y = GAPS[:100], TWO[:100].astype(int)
    expected = certify(model, X, y, radius)
    assert expected.clean_log_loss == pytest.approx(
        metrics.log_loss(y, model.predict_proba(X)), 1e-5
    )
    shuffled = pl.from_pandas(X[["zone", "c", "b b", "a"]].astype({"zone": object}))
    assert repr(certify(model, shuffled, y, radius)) == repr(expected)
    if name.endswith("txt"):
        assert repr(certify(model.booster_, X, y, radius)) == repr(expected)
        with pytest.raises(InputError, match="knows its classes as 0 to 1"):
            certify(model.booster_, X, np.where(y, "bad", "good"), radius)
    else:  # this Booster predicts with all its trees
        booster = model.get_booster()
        attacked = xgb.DMatrix(attack(booster, X, y, radius), enable_categorical=True)
        loss = metrics.log_loss(y, booster.predict(attacked))
        assert certify(booster, X, y, radius).worst_case_log_loss == pytest.approx(loss, rel=1e-4)
    getattr(model, "booster_", model).save_model(name)
    X.assign(id=range(100), y=y).iloc[:, ::-1].to_csv("rows.csv", index=False)
    line = f"{name} rows.csv --target y --radius a=0.25 --radius 'b b=0.25' --radius zone=any"
    assert steadfit(f"certify {line} --report page.html").stdout.strip() == repr(expected)
    steadfit(f"attack {line} -o attacked.csv")
    attacked = pd.read_csv("attacked.csv", dtype={"zone": X["zone"].dtype})
    assert attacked["id"].tolist() == list(range(100))
    loss = metrics.log_loss(y, model.predict_proba(attacked[X.columns]))
    assert expected.worst_case_log_loss == pytest.approx(loss, rel=1e-4)
    assert "Only certify and attack" in steadfit(f"predict {name} rows.csv", status=2).stderr
    assert "--radius" in steadfit(f"certify {name} rows.csv --target y", status=2).stderr
    with open(name, "r+b") as stream:  # noqa: PTH123
        stream.truncate(1500)
    assert "damaged" in steadfit(f"certify {line}", status=2).stderr


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "model",
    [
        lgb.LGBMRegressor(**LGB, categorical_column=3),
        xgb.XGBRegressor(**XGB, feature_types=["q", "q", "q", "c"], max_cat_to_onehot=1),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_codes_in_an_array_move_as_the_library_reads_them(model, kind):
    X, y = CODES.to_numpy(), AMOUNT[:ROWS]
    model.fit(kind(X), AMOUNT)
    moves = np.array([[0, 0, c, zone] for c in np.r_[-4:5] / 16 for zone in np.r_[-5:6] / 4])
    said = model.predict(kind((X[:ROWS, None] + moves).reshape(-1, 4))).reshape(ROWS, -1)
    worst = ((said - y[:, None]) ** 2).max(axis=1)
    threat = kind(X[:ROWS]), y, [0, 0, 0.25, 1.25]
    assert certify(model, *threat).worst_case_mse == pytest.approx(worst.mean(), rel=1e-4)
    assert (model.predict(attack(model, *threat)) - y) ** 2 == pytest.approx(worst, rel=1e-4)


def test_a_forest_decides_on_its_probability():
    forest = ensemble.RandomForestClassifier(5, random_state=0).fit(PLAIN[100:], TWO[100:])
    X, y = PLAIN[:100], TWO[:100]
    for positive in True, False:
        chooser = FixedThresholdClassifier(forest, threshold=0.4, pos_label=positive)
        found = certify(chooser, X, y, 0.125)
        assert found.clean_accuracy == chooser.score(X, y)
        assert found.certified_accuracy <= chooser.score(attack(chooser, X, y, 0.125), y)
    found = certify(forest, X, y, 0.125, threshold=0.31)
    chances = forest.predict_proba(attack(forest, X, y, 0.125))[:, 1]
    assert found.certified_accuracy == np.mean((chances > 0.31) == y)
    assert found.clean_log_loss is None


def test_a_flag_may_be_flipped():
    X = PLAIN.assign(flag=TWO)
    model = lgb.LGBMRegressor(**LGB).fit(X, AMOUNT)
    worst = np.max([losses(model, X.assign(flag=flag), AMOUNT) for flag in (False, True)], axis=0)
    attacked = attack(model, X, AMOUNT, {"flag": "any"})
    assert attacked["flag"].dtype == bool
    assert losses(model, attacked, AMOUNT) == pytest.approx(worst)


@pytest.mark.parametrize("case", ["lightgbm", "forest, two", "forest, three"])
def test_a_report_speaks_of_trees(case):
    model, X, y = CASES[case]
    page = report(model.fit(X, y), X[:60], y[:60], radius=0.25)
    assert "splits" in page
    assert "Coefficients" not in page
    assert "exact for these rows" in page
    assert plot(certify(model, X[:60], y[:60], 0.25)).axes


@pytest.mark.parametrize(
    ("model", "y", "options", "message"),
    [
        (lgb.LGBMRegressor(**LGB), AMOUNT, {"norm": "l2"}, 'only under norm="linf"'),
        (lgb.LGBMRegressor(**LGB, linear_tree=True), AMOUNT, {}, "leaves hold linear models"),
        (lgb.LGBMRegressor(**LGB, reg_sqrt=True), AMOUNT, {}, "a way of its own"),
        (lgb.LGBMClassifier(**LGB, objective="multiclassova"), THREE, {}, "a way of its own"),
        (xgb.XGBRegressor(**XGB), np.c_[AMOUNT, AMOUNT], {}, "several targets"),
        (xgb.XGBRegressor(booster="gblinear"), AMOUNT, {}, "gblinear"),
        (ensemble.GradientBoostingRegressor(init=LinearRegression()), AMOUNT, {}, "another model"),
    ],
)
def test_what_cannot_be_read_is_refused(model, y, options, message):
    with pytest.raises(InputError, match=message):
        certify(model.fit(PLAIN, y), PLAIN, AMOUNT, 0.1, **options)


def test_what_could_hide_from_the_rows_is_refused():
    kind, first = ensemble.HistGradientBoostingRegressor, lgb.LGBMRegressor(**LGB).fit(GAPS, AMOUNT)
    mixed = lgb.LGBMRegressor(**LGB, zero_as_missing=True).fit(GAPS, AMOUNT, init_model=first)
    twice = make_column_transformer(("passthrough", NUMBERS), (one_hot(), ["c"]))
    stated = OrdinalEncoder(categories=[["nowhere", *LEVELS, np.nan]])
    for model, message in [
        (kind(**HIST).fit(GAPS, AMOUNT), "Put OrdinalEncoder"),
        (histograms(kind, stated).fit(GAPS, AMOUNT), "Put OrdinalEncoder"),
        (mixed, "only some of its trees"),
        (make_pipeline(twice, lgb.LGBMRegressor(**LGB)).fit(GAPS, AMOUNT), "column twice"),
        (lgb.LGBMClassifier(**LGB, pred_early_stop=True).fit(GAPS, TWO), "pred_early_stop"),
    ]:
        with pytest.raises(InputError, match=message):
            certify(model, GAPS[:5], TWO[:5], {"b b": 0.1})


def test_the_remedy_for_histograms_keeps_their_trees_and_covers_an_unseen_label():
    kind, X, y = ensemble.HistGradientBoostingRegressor, GAPS[:ROWS], AMOUNT[:ROWS]
    first = make_column_transformer((ordinal(), ["zone"]), remainder="passthrough")
    model = make_pipeline(first, kind(**HIST, categorical_features=[0])).fit(GAPS, AMOUNT)
    assert (model.predict(GAPS) == kind(**HIST).fit(GAPS, AMOUNT).predict(GAPS)).all()
    X = X.assign(zone="nowhere")
    found = certify(model, X, y, {"zone": "any"})
    assert found.clean_mse == pytest.approx(losses(model, X, y).mean())


@pytest.mark.parametrize(("toward", "worse"), [("lower", np.minimum), ("higher", np.maximum)])
def test_only_the_moves_toward_an_aim_count(toward, worse):
    model, X, y = lgb.LGBMRegressor(**LGB).fit(GAPS, AMOUNT), GAPS, AMOUNT
    clean, blank = model.predict(X), model.predict(X.assign(**{"b b": np.nan}))
    found, worst = certify(model, X, y, {"b b": "blank"}, toward=toward), worse(clean, blank)
    assert found.shift_by_column == {"b b": pytest.approx(abs(worst - clean).max())}
    errors = np.maximum((worst - y) ** 2, (clean - y) ** 2)
    assert found.worst_case_mse == pytest.approx(errors.mean())


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize("head", [LinearRegression(), lgb.LGBMRegressor(**LGB)])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_blank_is_none_if_the_gaps_of_the_fit_were(head, unknown):
    zones = pd.Series([z if z in LEVELS else None for z in GAPS["zone"]], dtype=object)
    X, y = PLAIN.assign(zone=zones), AMOUNT + 5 * zones.isna().to_numpy()
    model = make_pipeline(coded(OneHotEncoder(handle_unknown=unknown)), head).fit(X, y)
    blank = X.assign(zone=pd.Series([None] * len(X), dtype=object))
    worst = np.maximum(losses(model, X, y), losses(model, blank, y))
    assert certify(model, X, y, {"zone": "blank"}).worst_case_mse == pytest.approx(worst.mean())
    assert losses(model, attack(model, X, y, {"zone": "blank"}), y) == pytest.approx(worst)


def test_a_model_that_does_more_than_its_trees_is_refused():
    model = tree.DecisionTreeRegressor(max_depth=3).fit(PLAIN, AMOUNT)
    honest = model.predict
    model.predict = lambda X: honest(X) + (X["a"].to_numpy() * 4 % 1 > 0)
    with pytest.raises(InputError, match="on the attacked rows, its own predictions"):
        certify(model, PLAIN, AMOUNT, 0.2)


def test_without_treelite_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "treelite", None)
    with pytest.raises(InputError, match=r"\[trees\]"):
        certify(lgb.LGBMRegressor(**LGB).fit(PLAIN, AMOUNT), PLAIN, AMOUNT, 0.1)


def test_no_library_is_imported_unless_its_model_is_given():
    code = (
        "import sys, steadfit._api.foreign.trees.files;"
        "sys.exit(bool({'lightgbm', 'xgboost', 'treelite'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
