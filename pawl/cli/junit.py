"""A verdict as JUnit XML: one case for the verdict, and one for each golden."""

import re
from xml.etree import ElementTree

from pawl.cli.output import Row, inert, label


def report(workspace: str, verdict: Row) -> bytes:
    suite = ElementTree.Element("testsuite", name=f"pawl.{workspace}{label(verdict)}")

    def case(name: str, status: str | None, message: str) -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=f"pawl.{workspace}", name=_legal(name))
        if status:
            ElementTree.SubElement(element, status, message=_legal(message))

    # CI has no "held", and an edit that did not merge must not look green.
    status = {"PASS": None, "BLOCK": "failure", "WARN": "error"}[verdict["decision"]]
    case("verdict", status, f"{verdict['decision']}: {verdict['reason']}")
    for golden in verdict["goldens"]:
        name = f"golden {golden['golden']}: {golden['name']}"
        if golden["suspect"]:
            case(name, status, golden["cause"])
        elif not golden["counted"] and any(replay["outcome"] == "fault" for replay in golden["new"]):
            case(name, "error", golden["cause"])
        else:
            case(name, None if golden["counted"] else "skipped", golden["cause"] or "It did not count.")
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    suite.set("tests", str(len(suite)))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True))


def _legal(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", inert(text))
