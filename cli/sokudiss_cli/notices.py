"""What a command says about the capture on standard error, once it has been read."""

from sokudiss.pipeline.report import Report
from sokudiss_cli.terminal import complain, warn
from sokudiss_cli.views import wording


def explain_if_empty(report: Report) -> None:
    """Say on standard error that no game was found. The overview says so itself."""
    if not report.census.game_packets and not report.warnings:
        hints = wording.tls_hints(report)
        for hint in hints or ["no game was recognised; the overview shows what the capture holds"]:
            complain(hint)


def print_warnings(report: Report) -> None:
    warn(*wording.shown_warnings(report))
