"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from sokudiss_cli import completers

_Command = TypeVar("_Command", bound=Callable[..., Any])
PATH = click.Path(readable=False, allow_dash=True)


def decoding_options(command: _Command) -> _Command:
    """Add --keylog, --encoding and -d. Their parameters are named as the fields of `Options`."""
    options = (
        click.option(
            "--keylog", metavar="FILE", type=PATH, help="TLS secrets, as SSLKEYLOGFILE writes."
        ),
        click.option("--encoding", metavar="NAME", help="Code page of 8-bit names, such as gbk."),
        click.option(
            "-d",
            "decode_as",
            multiple=True,
            metavar="RULE",
            shell_complete=completers.decode_rules,
            help="Decode as, such as udp.port==10801,soku.",
        ),
    )
    for option in options:
        command = option(command)
    return command


read_option = click.option(
    "-r", "read", metavar="FILE", type=PATH, help="The capture, as tshark takes it."
)
file_argument = click.argument("file", required=False, type=PATH)


def one_file(*given: str | None) -> str:
    files = [file for file in given if file is not None]
    if not files:
        raise click.UsageError("Name a capture file.")
    if len(files) > 1:
        raise click.UsageError(
            f"One capture at a time, but got {files[0]!r} and {files[1]!r}; "
            "put a filter or a name with spaces in quotation marks."
        )
    return files[0]
