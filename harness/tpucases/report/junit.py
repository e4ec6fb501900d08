"""junit.xml, with the same two items for each case, and the same outcomes, that pytest has."""

from collections import Counter
from collections.abc import Mapping
from xml.etree import ElementTree

from ..base.terminal import printable
from ..catalog import Check
from ..records import Results
from ..running.grading import Standing


def junit_xml(results: Results, standings: Mapping[tuple[str, Check], Standing]) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(f"tpucases: {results.environment}"))
    by_case, counts = results.by_case(), Counter[str]()
    for (case, check), standing in standings.items():
        result = by_case[case]
        verdict, seen = result.verdict_and_seen(check)
        observation = result.observation(check)
        seconds = observation.seconds if observation else 0
        item = ElementTree.SubElement(suite, "testcase", classname=printable(case), name=check, time=str(seconds))
        properties = ElementTree.SubElement(item, "properties")
        for name, value in {"verdict": verdict, "evidence": result.evidence, "seen": seen}.items():
            ElementTree.SubElement(properties, "property", name=name, value=printable(value))
        if standing.status != "passed":
            tag = "skipped" if standing.status != "failed" else "error" if verdict == "error" else "failure"
            counts[tag] += 1
            detail = ElementTree.SubElement(item, tag, message=printable(standing.why))
            detail.text = printable(observation.traceback) if observation else None
    totals = {
        "tests": len(standings),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    suite.attrib.update({name: str(total) for name, total in totals.items()})
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
