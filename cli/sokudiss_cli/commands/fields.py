import sys

import click

from sokudiss.protocols import registry
from sokudiss_cli import completers
from sokudiss_cli.options import plugin_option
from sokudiss_cli.terminal import Output, warn


@click.command()
@click.argument("protocol", required=False, shell_complete=completers.protocols)
@plugin_option
def fields(protocol: str | None) -> None:
    """List the fields that -Y and -e take."""
    from sokudiss.filters.catalog import Catalog

    catalog = Catalog()
    if protocol:
        common = [f for f in catalog.common.values() if f.name.partition(".")[0] == protocol]
        found = common or list(catalog.of(registry.named(protocol)).values())
    else:
        found = list(catalog)
    lines = (f"{f.name:<38} {'/'.join(sorted(f.kinds)):<8} {f.doc}".rstrip() for f in found)
    Output(sys.stdout).write("\n".join(lines) + "\n")
    if not protocol:
        warn(*registry.load_all().problems)
