import json
import os
import sys
from typing import Any

import click

from sokudiss.capture.file import STDIN
from sokudiss.capture.merge import name_of
from sokudiss.outputs import Outputs
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report
from sokudiss_cli.options import (
    PATH,
    capture_paths,
    decoding_options,
    files_argument,
    read_option,
)
from sokudiss_cli.reading import open_capture, warn
from sokudiss_cli.terminal import Output, complain


@click.command()
@files_argument
@read_option
@click.option("--json", "as_json", is_flag=True, help="The overview as JSON.")
@click.option(
    "-o", "out", metavar="OUT", type=PATH, help="Write here: an HTML page, unless --json."
)
@decoding_options
def report(
    files: tuple[str, ...], read: str | None, as_json: bool, out: str | None, **decoding: Any
) -> None:
    """The overview as data, or as a page with plots.

    \b
    sokudiss report game.pcapng --json
    sokudiss report game.pcapng -o game.html
    """
    paths = capture_paths(read, *files)
    if not as_json and not out:
        raise click.UsageError("Give --json, or -o OUT.html for a page.")
    if out is None or out == STDIN:
        text, result = _render(paths, Options(**decoding), as_json)
        Output(sys.stdout).write(text)
    else:
        with Outputs([*paths, decoding["keylog"]]) as outputs, outputs.open(out) as written:
            text, result = _render(paths, Options(**decoding), as_json)
            written.write(text.encode(errors="backslashreplace"))
        complain(f"wrote {out}")
    warn(result)


def _render(paths: list[str], options: Options, as_json: bool) -> tuple[str, Report]:
    with open_capture(paths) as capture:
        result = Pipeline(capture, options, charts=not as_json).run()
    if as_json:
        from sokudiss.records import jsonable

        return json.dumps(jsonable(result.as_dict()), indent=2) + "\n", result
    from sokudiss_cli.page.page import render_page

    title = os.path.basename(name_of(paths))
    return render_page(result, title), result
