import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from sokudiss.capture.file import STDIN
from sokudiss.outputs import Outputs
from sokudiss.pipeline.options import Options
from sokudiss_cli.options import PATH, decoding_options
from sokudiss_cli.reading import open_capture
from sokudiss_cli.terminal import Output, complain

if TYPE_CHECKING:
    from sokudiss.comparison.comparison import Comparison


@click.command()
@click.argument("files", metavar="A B...", nargs=-1, type=PATH)
@click.option("--same-clock", is_flag=True, help="The files' clocks agree, as on one machine.")
@click.option("--json", "as_json", is_flag=True, help="The comparison as JSON.")
@click.option(
    "-o", "out", metavar="OUT", type=PATH, help="Write here: an HTML page, unless --json."
)
@decoding_options
def compare(
    files: tuple[str, ...], same_clock: bool, as_json: bool, out: str | None, **decoding: Any
) -> None:
    """Loss and delay each way, from one game captured on several machines.

    \b
    sokudiss compare host.pcapng client.pcapng
    sokudiss compare host.pcapng carl.pcapng dora.pcapng -o game.html
    """
    if len(files) < 2:
        raise click.UsageError("Name two or more captures of one game, each from its own machine.")
    options = Options(**decoding)
    if out and out != STDIN:
        with Outputs([*files, options.keylog]) as outputs, outputs.open(out) as written:
            result = _compare(files, options, same_clock)
            written.write(_document(result, as_json).encode(errors="backslashreplace"))
        complain(f"wrote {out}")
    elif out or as_json:
        result = _compare(files, options, same_clock)
        Output(sys.stdout).write(_document(result, as_json))
    else:
        from sokudiss_cli.views.comparison import comparison_view

        result = _compare(files, options, same_clock)
        Output(sys.stdout).console.print(comparison_view(result))
    for warning in result.warnings:
        complain(f"warning: {warning}")


def _compare(files: Sequence[str], options: Options, same_clock: bool) -> "Comparison":
    from sokudiss.comparison.comparison import compare_files

    return compare_files(files, options, same_clock, lambda file: open_capture([file]))


def _document(result: "Comparison", as_json: bool) -> str:
    if as_json:
        return json.dumps(result.as_dict(), indent=2) + "\n"
    from sokudiss_cli.page.comparison import render_comparison

    return render_comparison(result)
