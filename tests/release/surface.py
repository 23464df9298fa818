"""What sokudiss offers to programs, as data.

Run with a release first on the path, `python tests/release/surface.py` writes `pinned/`.
It was run on 0.1.0 (746e6ad). Do not run it to make a test pass.
"""

import inspect
import json
import pkgutil
import re
import sys
from collections import defaultdict
from enum import Enum
from pathlib import Path

import click

import sokudiss
from sokudiss import layout
from sokudiss.filters.catalog import Catalog
from sokudiss.pipeline import capture_findings
from sokudiss.protocols import registry
from sokudiss.sessions.findings import findings_in
from sokudiss_cli.main import cli

PINNED = Path(__file__).parent / "pinned"

# What docs/library.md and docs/plugins.md name or hand to a plugin, with the members they name.
DOCUMENTED = {
    "": "read analyse bind_layers SokudissError CaptureError Message Note Report Report.as_dict",
    ".layout": " ".join(layout.__all__)
    + " WireField.read WireField.write Layout.message_name Layout.line Layout.generated"
    + " Personal.NAME Personal.CHAT Personal.ADDRESS Personal.SECRET Personal.STATE"
    + " Personal.OPAQUE",
    ".dissection.dissector": """Patch Dissector.detect Dissector.read Dissector.rewrite
        DatagramDissector DatagramDissector.datagram StreamDissector StreamDissector.stream
        StreamDissector.hole""",
    ".dissection.evidence": """Verdict.YES Verdict.NO Verdict.MAYBE Evidence Evidence.datagrams
        Evidence.streams Evidence.on_usual_port Evidence.related""",
    ".dissection.message": "Message Message.note Note",
    ".dissection.protocol": """Parts Protocol Protocol.udp_ports Protocol.tcp_ports Protocol.load
        Protocol.suspects_datagram Protocol.suspects_stream""",
    ".dissection.scrubber": "Scrubber Scrubber.clean",
    ".dissection.undecoded": "Undecoded",
    ".errors": "SokudissError CaptureError",
    ".pipeline.report": "Report",
    ".sessions.analysis": "Analysis Analysis.session_type Analysis.observer",
    ".sessions.charts": "Lines Lanes Map Bars",
    ".sessions.context": "Context Context.at",
    ".sessions.findings": "FindingType Finding",
    ".sessions.link": "Link Link.round_trip Link.sequence Link.arrived",
    ".sessions.outline": "Node Node.add Timeline Timeline.add",
    ".sessions.series": "Series Series.add",
    ".sessions.session": """Session Session.message Session.event Session.finish Session.headline
        Session.peers Session.summary Session.facts Session.charts Session.report Session.include
        Session.absorb Session.export_row Session.export_chat Session.export_file""",
    ".transport.addresses": "Endpoint",
    ".transport.path": """Path Payload FlowEvent Happening.FINISHED Happening.RESET Happening.RESENT
        Happening.REORDERED Happening.HOLE Happening.PORT_CLOSED Happening.HOST_UNREACHABLE
        Happening.REFUSED Happening.UNANSWERED Happening.EXPIRED""",
    ".transport.stream": "Stream Stream.take",
}
# Programs are handed these and never construct them.
RECEIVED = {"Context", "Evidence", "Finding", "Message", "Path", "Payload", "Report", "Stream"}


def flags():
    for name, command in {"sokudiss": cli, **cli.commands}.items():
        yield name
        for option in command.params:
            if isinstance(option, click.Option):
                for flag in (*option.opts, *option.secondary_opts):
                    yield f"{name} {flag}" + ("" if option.is_flag else " VALUE")
                    for choice in getattr(option.type, "choices", ()):
                        yield f"{name} {flag} {choice}"


def filter_fields():
    return (f"{field.name} {kind}" for field in Catalog() for kind in field.kinds)


def finding_ids():
    games = (kind for protocol in registry.built_in() for kind in protocol.parts.findings)
    return (kind.id for kind in (*findings_in(capture_findings), *games))


LISTS = {"flags": flags, "filter_fields": filter_fields, "finding_ids": finding_ids}


def layout_names(cls):
    """The message's name, then its fields."""
    return [getattr(cls, "message_name", ""), *(field.name for field in cls.fields_desc)]


def parameters(name):
    """Such as ["sender", "stall_after=", "*", "key="]. None for what is not called."""
    value = pkgutil.resolve_name(name)
    if name.rpartition(":")[2] in RECEIVED or not callable(value):
        return None
    if isinstance(value, type) and issubclass(value, (Exception, str, Enum, layout.Layout)):
        return None
    if name.endswith((":Values", ".session_type")):
        return None
    found = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(text[0] == "*" for text in found):
            found.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        found.append(stars + each.name + ("" if each.default is each.empty else "="))
    return found


def json_types(samples):
    """The JSON types at each key of `report --json`, such as {"soku.links[].from": {"str"}}."""
    types = defaultdict(set)

    def visit(key, value):
        types[key].add(type(value).__name__)
        if isinstance(value, dict):
            for name, item in value.items():
                visit(f"{key}.{name}", item)
        elif isinstance(value, list):
            for item in value:
                visit(f"{key}[]", item)

    for sample in samples:
        keylog = sample.with_suffix(".keylog")
        report = sokudiss.analyse(sample, keylog=keylog if keylog.exists() else None)
        printed = json.loads(json.dumps(report.as_dict()))
        visit("report", printed | {"sessions": []})
        for session in printed["sessions"]:
            visit(session["protocol"], session)
    return types


def pin(release):
    def write(name, table):
        rows = (f"{json.dumps(key)}: {json.dumps(table[key])}" for key in sorted(table))
        (PINNED / f"{name}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")

    for name, listed in LISTS.items():
        (PINNED / f"{name}.txt").write_text("\n".join(sorted(set(listed()))) + "\n")
    names = [f"sokudiss{at}:{name}" for at, text in DOCUMENTED.items() for name in text.split()]
    write("names", {name: parameters(name) for name in names})
    layouts = {
        f"{module_name}:{name}": layout_names(value)
        for protocol in registry.built_in()
        if protocol.parts
        for module_name, module in list(sys.modules.items())
        if module_name.startswith(f"sokudiss.protocols.{protocol.name}.layers")
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, layout.Layout)
        if value.__module__ == module_name and name[0] != "_"
    }
    write("layouts", layouts)
    samples = sorted(release.glob("sample_captures/*.pcap"))
    (PINNED / "samples.txt").write_text("".join(f"{sample.name}\n" for sample in samples))
    write("report", {key: sorted(types) for key, types in json_types(samples).items()})
    page = (release / "docs/library.md").read_text(encoding="utf-8")
    write(
        "examples", dict(zip("1234", re.findall(r"```python\n(.*?)```", page, re.S), strict=True))
    )


if __name__ == "__main__":
    pin(Path(sokudiss.__file__).parents[2])
