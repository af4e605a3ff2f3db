"""Our certified loss, beside the loss that boosting suffers under the same threat.

    python -m benchmarks.boosting [TABLE ...]

The tables, the threat and the boosting are those of `benchmarks.pairs`. Each loss is on the test
rows, over the constant model's. Boosting's attacked loss comes from its own predictions on the
rows that `attack` gives, so it is no mere bound.
"""

import sys
import warnings

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.curves import KNOWN, TABLES
from benchmarks.pairs import BOOSTED, BOOSTING, OURS, STOPPING, Split
from steadfit import SteadfitWarning, attack, certify


def boosting(split: Split) -> Pipeline:
    """With its categories coded outside it, where `certify` can read them."""
    labels = list(split.train[0].select_dtypes("category"))
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    coded = make_column_transformer((encoder, labels), remainder="passthrough")
    places = list(range(len(labels))) or None
    trees = BOOSTED[split.binary](**BOOSTING, **STOPPING, categorical_features=places)
    return make_pipeline(coded, trees).fit(*split.train)


def losses(split: Split) -> list[float]:
    """Boosting's clean and attacked loss, and then our clean and certified one."""
    (X, y), numbers = split.test, split.train[0].select_dtypes("number")
    radius = dict(0.1 * numbers.loc[:, numbers.nunique() > 2].std(ddof=0))
    theirs = boosting(split)
    predict = theirs.predict_proba if split.binary else theirs.predict
    found = [split.loss(y, predict(rows)) for rows in (X, attack(theirs, X, y, radius))]
    ours = OURS[split.binary](radius=radius, curves=True, pairs=True).fit(*split.train)
    fields, measure = vars(certify(ours, X, y)), "log_loss" if split.binary else "mse"
    found += [fields[f"{on}_{measure}"] for on in ("clean", "worst_case")]
    return [each / split.constant for each in found]


def main() -> None:
    warnings.simplefilter("ignore", SteadfitWarning)
    print("| Table | Boosting, clean | Attacked | Ours, clean | Certified | Certified / attacked |")
    print("| --- " * 6 + "|")
    ratios = []
    for name in sys.argv[1:] or KNOWN:
        found = losses(Split(*TABLES[name].args, **TABLES[name].keywords))
        ratios.append(np.divide(found[2:], found[:2]))
        cells = " | ".join(f"{each:.3f}" for each in found)
        print(f"| {name} | {cells} | {ratios[-1][1]:.2f} |", flush=True)
    clean, attacked = np.exp(np.log(ratios).mean(axis=0))
    print(f"\nOurs over boosting's, geometric mean: {clean:.2f} clean, {attacked:.2f} under attack")


if __name__ == "__main__":
    main()
