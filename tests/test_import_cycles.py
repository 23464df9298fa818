"""No modules import each other in a circle, even for types only or inside a function."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

# A circle is tolerated if all of it lies in one of these. Delete an entry once it has none.
KNOWN_EXCEPTIONS = ()


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("sokudiss", "sokudiss_cli", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    for prefixes in KNOWN_EXCEPTIONS:
        inside = {name for name in imports if name.startswith(prefixes)}
        for name in inside:
            imports[name] -= inside
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])), pytrace=False)
