import sys

import click
from click.shell_completion import get_completion_class

from sokudiss.errors import SokudissError
from sokudiss_cli.terminal import Output


@click.command()
@click.argument("shell")
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the Tab completion script for a shell.

    \b
    bash, zsh:   eval "$(sokudiss completion bash)"
    fish:        sokudiss completion fish | source
    PowerShell:  sokudiss completion powershell | Out-String | Invoke-Expression
    """
    script = get_completion_class(shell)
    if script is None:
        raise SokudissError(
            f"there is no completion for {shell!r}; try bash, zsh, fish or powershell"
        )
    source = script(context.find_root().command, {}, "sokudiss", "_SOKUDISS_COMPLETE").source()
    Output(sys.stdout).write(source)
