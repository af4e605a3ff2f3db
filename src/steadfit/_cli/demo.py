"""steadfit demo"""

from pathlib import Path

import click

from steadfit._cli.terminal import say, table, working
from steadfit._estimators.internal import model_of

REPORT = Path("steadfit-demo.html")


@click.command()
def demo() -> None:
    """Show both guarantees on real data, and write steadfit-demo.html."""
    for part in (_robust, _private, _rate_ratios):
        part()
        say()
    say("4. The same on your own table", "bold")
    for command in (
        "steadfit fit data.csv --target y --radius 10% --curves -o model.json --report report.html",
        "steadfit predict model.json new.csv -o predictions.csv",
        "steadfit fit data.csv --target y --schema schema.toml --epsilon 1 -o private.json",
        "steadfit glm data.csv --target y --schema schema.toml --epsilon 1 --family poisson",
    ):
        say(f"  {command}", "cyan", wrap=False)
    say()
    say("Open the page that a reviewer of the first model would sign:", "bold")
    say(f"  {REPORT.absolute().as_uri()}", "cyan", wrap=False)


def _robust() -> None:
    from steadfit._api.demo import robust_on_tumours
    from steadfit._api.report import write_report
    from steadfit._cli.summary import show_comparison
    from steadfit._report.scorecards import scorecard

    say("1. A certified worst case", "bold")
    say(
        "scikit-learn's Wisconsin table: tell malignant from benign in 569 tumours. Suppose that "
        "each of 30 measurements may be off by 10%, all at once and in the worst direction. The "
        "robust model has one curve for each measurement that is worth its risk."
    )
    with working("Fitting"):
        found = robust_on_tumours()
        model, gap = model_of(found.estimator), found.duality_gap
        write_report(
            REPORT,
            model,
            source=found.estimator,
            command="steadfit demo",
            evidence=found.evidence,
            duality_gap=gap,
        )
    show_comparison(found, "robust")
    say(f"Guarantee: {scorecard(found.evidence).claim()}", "green")


def _private() -> None:
    from steadfit._api.demo import private_on_rand
    from steadfit._report.wording import privacy_guarantee

    say("2. Private predictions", "bold")
    say(
        "The RAND Health Insurance Experiment (RAND Corporation, public domain, from statsmodels): "
        "predict visits to a doctor. The unit of privacy is a row, since this extract does not "
        "say which rows are one person's."
    )
    with working("Fitting (the first run compiles)"):
        private, n_rows, explained = private_on_rand()
    table(
        [f"on {n_rows:,} held-out rows", "variance explained"],
        [[name, f"{share:.1%}"] for name, share in explained.items()],
    )
    say("The noise is drawn afresh, so private figures differ a little from run to run.")
    say(f"Guarantee: {privacy_guarantee(model_of(private))}", "green")


def _rate_ratios() -> None:
    from steadfit._api.demo import rate_ratios_on_rand

    say("3. Private coefficients that can be published", "bold")
    say(
        "The same visits as counts, in a second fit with epsilon 4. Each interval allows for both "
        'sampling and the noise; "privacy" is the share of its width that is due to the noise.'
    )
    with working("Fitting"):
        header, _, *rows = rate_ratios_on_rand().summary().grid
    ratios = header.index("rate ratio")
    table(["column", *header[ratios:]], [[row[0], *row[ratios:]] for row in rows])
