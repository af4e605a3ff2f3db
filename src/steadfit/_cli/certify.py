"""steadfit certify"""

from typing import Any

import click

from steadfit._cli.failures import MISSED, Failure
from steadfit._cli.options import (
    command_line,
    decision_options,
    json_option,
    model_and_data,
    reading_options,
    report_option,
    role_options,
    threat_options,
)
from steadfit._cli.outputs import check_output
from steadfit._cli.terminal import note, print_json, say, working


@click.command()
@model_and_data
@threat_options
@decision_options
@role_options
@click.option(
    "--require",
    multiple=True,
    metavar="TEST",
    help='Exit with 1 unless a field passes, as in "certified_recall>=0.7" (repeat it).',
)
@click.option(
    "--max-loss",
    type=float,
    metavar="X",
    help="Exit with 1 if the worst-case MSE (not its root), deviance, or share of rows not "
    "certified is above X.",
)
@report_option
@click.option(
    "--challenger",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Another model's file, to score beside MODEL in the report (repeat it).",
)
@click.option(
    "--time", metavar="COL", help="When each row was taken, for a backtest in the report."
)
@json_option
@reading_options
def certify(
    model: str,
    data: str,
    require: list[str],
    max_loss: float | None,
    report: str | None,
    challenger: list[str],
    time: str | None,
    as_json: bool,
    decision: Any,
    **given: Any,
) -> None:
    """Bound a model's error on a table, over every attack.

    Each part of the threat, and the threshold, is the model's own unless it is given. MODEL may
    also be a model file of LightGBM or XGBoost.
    """
    from steadfit._api.certificates import Subject, certify_table, is_stated
    from steadfit._certify.certificate import SEEN
    from steadfit._certify.requirements import judge, requirements
    from steadfit._report.verdict import check

    conditions = requirements(require, max_loss)
    if (challenger or time) and not report:
        option = "--challenger" if challenger else "--time"
        raise click.UsageError(f"{option} is shown in the report. Give --report FILE too.")
    given["named"]["time"] = time
    check_output(report, model, data, *challenger)
    with working("Certifying") as notes:
        subject = Subject.of(model, data, **given, whole=False)
        threat, (fitted, pieces, certificate) = subject.threat, certify_table(subject, decision)
        stated = is_stated(fitted, threat, given["stated"]["radius"])
        verdicts = judge(conditions, certificate, stated=stated)
        if report:
            from steadfit._api.challengers import Contest
            from steadfit._api.report import CHOSEN_RADIUS, write_report
            from steadfit._api.trials import evidence_on

            contest = Contest(fitted, threat, given["stated"]["radius"], decision["threshold"])
            others = contest.against_files(challenger, data, given["reading"], subject.roles)
            write_report(
                report,
                fitted,
                source=model,
                command=command_line(),
                threat=threat,
                evidence=evidence_on(
                    fitted,
                    pieces,
                    threat,
                    certificate,
                    verdicts,
                    f"rows of {data}",
                    source=model,
                    time=time,
                ),
                challengers=others,
                duality_gap=subject.duality_gap,
                notes=[CHOSEN_RADIUS.format("--radius")] if threat.chosen else [],
                table_notes=notes(),
            )
    if fitted.privacy:
        note("A certificate describes the rows that it was made on, and is not private.")
    checks = [check(verdict, certificate) for verdict in verdicts]
    if as_json:
        if certificate.seen_by_fit:
            note(SEEN)
        print_json(certificate.to_dict())
    else:
        for line in repr(certificate).split("\n"):
            say(line)
        for met, requirement, finding in checks:
            say(f"{'Met' if met else 'MISSED'}: {requirement}. {finding}", "bold")
    options = [f"--require {each.requirement!r}" for each in checks]
    if max_loss is not None:  # its check comes last
        options[-1] = f"--max-loss {max_loss:g}"
    misses = [
        f"The model misses {option}. {each.finding}"
        for option, each in zip(options, checks, strict=True)
        if not each.met
    ]
    if misses:
        raise Failure("\n".join(misses), MISSED)
