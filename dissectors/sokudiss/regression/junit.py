"""Results as JUnit XML, which CI systems display."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sokudiss.regression.check import Result
from sokudiss.text import printable


def junit_xml(results: Sequence[Result]) -> bytes:
    counts = {
        "name": "sokudiss check",
        "tests": str(len(results)),
        "failures": str(sum(bool(r.failures and not r.error) for r in results)),
        "errors": str(sum(bool(r.error) for r in results)),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts)
    for result in results:
        name = printable(result.capture.as_posix())
        case = SubElement(suite, "testcase", classname="sokudiss", name=name)
        # XML cannot hold control characters at all.
        if lines := [
            printable(line) for line in ([result.error] if result.error else result.failures)
        ]:
            problem = SubElement(case, "error" if result.error else "failure", message=lines[0])
            problem.text = "\n".join(lines)
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
