"""Changing one value in lines of JSON. Changed bytes seldom get past the JSON parser."""

import json
from random import Random
from typing import Any

_ODD_VALUES: list[Any] = [
    *(None, True, 0, -1, 1.5, 1 << 32, 1 << 70, 10**400, 1e308, float("inf"), float("nan")),
    *("", "1", "\0", "\x1b[2J", "\ud800", "[/]", "{0}%s", "::", "é" * 300, [], [[]], {}, {"": {}}),
]


def mutated(data: bytes, random: Random) -> bytes | None:
    """None if the line that it picked is not JSON."""
    lines = data.splitlines() or [b""]
    index = random.randrange(len(lines))
    try:
        root = [json.loads(lines[index])]
        places = _places(root)
    except (ValueError, RecursionError):
        return None
    (parent, key), (other_parent, other_key) = random.choice(places), random.choice(places)
    other, luck = json.loads(json.dumps(other_parent[other_key])), random.random()
    if luck < 0.15 and parent is not root:
        del parent[key]
    elif luck < 0.3 and isinstance(parent, list):
        parent.insert(key, other)
    else:
        parent[key] = other if luck < 0.45 else random.choice(_ODD_VALUES)
    lines[index : index + 1] = [json.dumps(line).encode() for line in root]
    return b"\n".join(lines)


def _places(node: Any) -> list[tuple[Any, Any]]:
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [place for key in keys for place in [(node, key), *_places(node[key])]]
