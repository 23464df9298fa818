"""The entry point: the commands, and how errors end."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from sokudiss.errors import SokudissError
from sokudiss_cli.commands.anonymize import anonymize
from sokudiss_cli.commands.browse import browse
from sokudiss_cli.commands.check import check
from sokudiss_cli.commands.completion import completion
from sokudiss_cli.commands.dissect import cli
from sokudiss_cli.commands.extract import extract
from sokudiss_cli.commands.fields import fields
from sokudiss_cli.commands.report import report
from sokudiss_cli.terminal import OutputClosed, complain

BAD_INPUT, INTERRUPTED = 2, 130

for command in (check, report, extract, browse, anonymize, fields, completion):
    cli.add_command(command)


def run(arguments: list[str] | None = None) -> int:
    try:
        return int(cli.main(arguments, prog_name="sokudiss", standalone_mode=False) or 0)
    except OutputClosed:
        # Otherwise Python's own last flush would fail, loudly.
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except click.Abort:
        return INTERRUPTED
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "sokudiss"
        complain(f"{' '.join(error.format_message().split())} See `{command} --help`.")
    except SokudissError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename or 'cannot write'}: {error.strerror or error}")
    return BAD_INPUT


def main() -> NoReturn:
    # Packets make many short-lived objects and almost no cycles, so collections rarely pay.
    gc.set_threshold(100_000, 10, 10)
    status = run()
    # Keeps the interpreter from walking every loaded class on its way out.
    gc.freeze()
    sys.exit(status)
