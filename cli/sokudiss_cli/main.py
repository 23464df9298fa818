"""The entry point: the commands, and how errors end."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import NoReturn

import click

from sokudiss.errors import SokudissError
from sokudiss.protocols import registry
from sokudiss_cli.commands.dissect import cli
from sokudiss_cli.scapy_start import skip_cryptography_trial, without_vendor_names
from sokudiss_cli.signals import exit_by_exception
from sokudiss_cli.terminal import (
    OutputClosed,
    buffer_output,
    complain,
    drop_unwritable_output,
    replace_closed_streams,
)

BAD_INPUT, INTERRUPTED = 2, 130
_PACKAGES_LEFT_AT_EXIT = {"sokudiss", "sokudiss_cli", "scapy", "rich", "click"}


def run(arguments: list[str] | None = None) -> int:
    try:
        return int(cli.main(arguments, prog_name="sokudiss", standalone_mode=False) or 0)
    except OutputClosed:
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


def _skip_teardown() -> None:
    """Keep the exiting interpreter from freeing modules that have nothing to close."""
    if registry.has_loaded_plugins():
        # What is frozen is never freed, so a plugin's open file would not be flushed.
        return
    gc.freeze()
    left = _PACKAGES_LEFT_AT_EXIT | (sys.stdlib_module_names - {"sys", "builtins"})
    for name in [each for each in sys.modules if each.partition(".")[0] in left]:
        del sys.modules[name]


def main(command: Callable[[], int] = run) -> NoReturn:
    # Registered before the libraries' own handlers, so that it runs after them.
    atexit.register(_skip_teardown)
    replace_closed_streams()
    buffer_output()
    exit_by_exception()
    try:
        with without_vendor_names():
            skip_cryptography_trial()
            status = command()
    finally:
        drop_unwritable_output()
    sys.exit(status)
