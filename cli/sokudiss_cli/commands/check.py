import sys
from pathlib import Path
from typing import Any

import click

from sokudiss.dissection.message import SEVERITIES, Severity
from sokudiss.pipeline.options import Options
from sokudiss.text import plural, printable
from sokudiss_cli.options import PATH, decoding_options, refuse_to_overwrite
from sokudiss_cli.terminal import Output, complain


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@click.option("--update", is_flag=True, help="Write the expectations instead of comparing.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Also fail on verdicts, findings and notes this severe, or worse.",
)
@click.option("--junit", metavar="OUT", type=PATH, help="Write a JUnit XML report.")
@decoding_options
def check(
    paths: tuple[str, ...],
    update: bool,
    fail_on: Severity | None,
    junit: str | None,
    **decoding: Any,
) -> int:
    """Compare captures with their NAME.expected.jsonl.

    PATH is a capture, or a folder to search for captures. NAME.keylog beside a capture is used
    for TLS. -d and --encoding are remembered in the expectation. Exits with 1 on a difference.
    """
    from sokudiss.regression.check import check_capture, find_captures

    output, results = Output(sys.stdout), []
    for capture in find_captures(map(Path, paths)):
        if junit:
            refuse_to_overwrite(str(capture), junit)
        result = check_capture(capture, Options(**decoding), update, fail_on)
        results.append(result)
        status = (
            "ERROR" if result.error else "FAIL" if result.failures else "wrote" if update else "ok"
        )
        shown = result.expectation if status == "wrote" else capture
        lines = [f"{status:<5} {shown}  {plural(result.messages, 'message')}"]
        lines += [f"      {failure}" for failure in result.failures]
        output.write("".join(printable(line) + "\n" for line in lines))
        for problem in ([result.error] if result.error else []) + [
            f"warning: {w}" for w in result.warnings
        ]:
            complain(problem)
    failed = sum(bool(result.failures or result.error) for result in results)
    output.write(
        f"{plural(len(results), 'capture')}: {len(results) - failed:,} good, {failed:,} bad\n"
    )
    if junit:
        from sokudiss.regression.junit import junit_xml

        Path(junit).write_bytes(junit_xml(results))
    return 2 if any(result.error for result in results) else 1 if failed else 0
