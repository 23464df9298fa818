import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from sokudiss.capture.file import STDIN
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss_cli.options import (
    PATH,
    decoding_options,
    file_argument,
    one_file,
    read_option,
    refuse_to_overwrite,
)
from sokudiss_cli.reading import open_capture, warn
from sokudiss_cli.terminal import Output, complain


@click.command()
@file_argument
@read_option
@click.option("--json", "as_json", is_flag=True, help="The overview as JSON.")
@click.option(
    "-o", "out", metavar="OUT", type=PATH, help="Write here: an HTML page, unless --json."
)
@decoding_options
def report(
    file: str | None, read: str | None, as_json: bool, out: str | None, **decoding: Any
) -> None:
    """The overview as data, or as a page with plots.

    \b
    sokudiss report game.pcapng --json
    sokudiss report game.pcapng -o game.html
    """
    path = one_file(file, read)
    if not as_json and not out:
        raise click.UsageError("Give --json, or -o OUT.html for a page.")
    with open_capture(path) as capture:
        refuse_to_overwrite(path, out or STDIN)
        result = Pipeline(capture, Options(**decoding), charts=not as_json).run()
    if as_json:
        from sokudiss.records import jsonable

        text = json.dumps(jsonable(result.as_dict()), indent=2) + "\n"
    else:
        from sokudiss_cli.page.page import render_page

        text = render_page(result, "standard input" if path == STDIN else os.path.basename(path))
    if out in (None, STDIN):
        Output(sys.stdout).write(text)
    else:
        Path(str(out)).write_text(text, encoding="utf-8", errors="backslashreplace")
        complain(f"wrote {out}")
    warn(result)
