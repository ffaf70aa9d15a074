"""Level 0 on two files of traces, paired in order."""

from collections.abc import Iterator
from itertools import zip_longest

from django.core.files import File

from judging import level0
from skills.manifest import Manifest
from traces import trace_files
from traces.formats.recordings import Recording
from workspaces.errors import Invalid


def compare(manifest: Manifest, first: File, second: File) -> list[level0.Finding]:
    findings: list[level0.Finding] = []
    for golden, other in zip_longest(_recordings(first), _recordings(second)):
        if golden is None or other is None:
            short, long = (first, second) if golden is None else (second, first)
            raise Invalid(
                f"{short.name} ends after {len(findings)} traces and {long.name} has more, so they do not pair. "
                "Give two files of the same tasks, in the same order."
            )
        findings.append(level0.judge(golden.messages, other.messages, manifest))
    if not findings:
        raise Invalid("The files hold no traces.")
    return findings


def _recordings(file: File) -> Iterator[Recording]:
    try:
        for row in trace_files.read(file):
            if row.recording is None:  # Skipping it would pair every later trace with the wrong one.
                raise Invalid(f"line {row.line}: {row.problem}" if row.line else row.problem)
            yield row.recording
    except Invalid as error:
        raise Invalid(f"{file.name}: {error}.") from None
