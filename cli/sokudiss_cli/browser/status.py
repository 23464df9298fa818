"""The bottom line."""

from sokudiss.text import plural
from sokudiss_cli.browser.loader import Loader
from sokudiss_cli.browser.selection import Selection
from sokudiss_cli.views import wording


def status_line(loader: Loader, selection: Selection) -> str:
    report, total, shown = loader.report, len(loader.store), len(selection.indices)
    if report and not total:
        return f"No game was recognised. {wording.what_to_try(report)[0]} (q quits)"
    parts = [("" if shown == total else f"{shown:,} of ") + plural(total, "message")]
    if report is None:
        parts.append(f"loading {loader.progress:.0%}")
    elif selection.is_scanning:
        parts.append(f"filtering {selection.scanned / total:.0%}")
    findings = len(report.findings if report else set(loader.findings))
    verdicts = (
        f"{plural(len(report.incidents), 'verdict')}, " if report and report.incidents else ""
    )
    parts += [f"! {verdicts}{plural(findings, 'finding')}", "/ search", "? help", "q quit"]
    problems = [loader.problem, *(report.warnings if report else ())]
    return " · ".join(filter(None, [*parts, *problems]))
