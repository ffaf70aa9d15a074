"""What readers do with a file or a folder that is within a limit, and with the same one past it."""

import io
import json

import openpyxl
import pytest

from metrics import tables
from metrics.execution.inside.tables import summarise
from metrics.output_files import read_outputs
from skills.archive_formats import CLUTTER_FACTOR
from skills.archives import read_archive, write_archive
from tests.evolution.test_task_files import read as tasks_in
from tests.metrics.packs.asking import findings, outputs_of
from tests.scenes import SHOP, files_of, line, refund
from tests.skills.test_archives import tarred
from tests.traces.formats.exports import REPLY, SPANS, chat, rows, says, span
from traces import words
from traces.folders.data import data_in
from traces.folders.scanning import scan
from traces.folders.tree import Tree
from workspaces import limits
from workspaces.errors import Invalid, TooLarge

OUTPUTS = b"output\nyes\nno\n"


def workbook(*beside):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for cell in ("output", "yes", "no"):
        book.active.append([cell, *beside])
    book.save(saved)
    return saved.getvalue()


def folder(path):
    for repository in ("a", "b"):
        for part in ("objects", "refs"):
            (path / repository / ".git" / part).mkdir(parents=True, exist_ok=True)
        (path / repository / ".git/HEAD").write_text("ref: refs/heads/main\n")
        (path / repository / "notes").write_text("Notes")
    return list(scan(path).tree.repositories)


REFUSED = {
    "skills.archives.ARCHIVE_BYTES": lambda _: read_archive(io.BytesIO(write_archive(files_of(SHOP)))),
    "metrics.tables.FILE_BYTES": lambda _: read_outputs(OUTPUTS),
    "metrics.tables.UNPACKED_BYTES": lambda _: read_outputs(workbook()),
    "metrics.tables.MOST_COLUMNS": lambda _: read_outputs(workbook("note")),
    "metrics.output_files.MOST_OUTPUTS": lambda _: read_outputs(OUTPUTS),
    "metrics.output_files.OUTPUT_CHARACTERS": lambda _: read_outputs(OUTPUTS),
    "traces.folders.tree.MOST_BYTES": folder,
    "traces.folders.tree.MOST_ENTRIES": folder,
    "traces.folders.tree.FILE_BYTES": folder,
    "traces.folders.tree.PATH_BYTES": folder,
    "traces.folders.tree.LISTING_BYTES": lambda path: Tree.read(scan(path).tree.encode()).encode(),
    "traces.folders.tree.DEEPEST": folder,
    "traces.folders.tree.MOST_REPOSITORIES": folder,
}


@pytest.mark.parametrize("constant", REFUSED)
def test_it_is_refused(monkeypatch, tmp_path, constant):
    assert REFUSED[constant](tmp_path)
    monkeypatch.setattr(constant, 1)
    with pytest.raises(TooLarge):
        REFUSED[constant](tmp_path)


def test_blank_columns_past_the_limit_are_no_loss_and_a_wide_csv_loses_none(monkeypatch):
    monkeypatch.setattr(tables, "MOST_COLUMNS", 1)
    assert len(list(tables.read(workbook(None, " "), ["output"]))) == 2
    with pytest.raises(Invalid, match="two columns named note"):
        list(tables.read(b"output,note,note\nyes,a,b\n", ["output"]))


@pytest.mark.parametrize("read", [tasks_in, read_outputs])
def test_a_long_id_is_refused(read):
    assert read(b"id,input,output\n%s,Why?,So.\n" % (b"a" * 200))
    with pytest.raises(Invalid, match="longer than 200"):
        read(b"id,input,output\n%s,Why?,So.\n" % (b"a" * 201))


def test_only_the_first_rows_of_a_result_are_compared(monkeypatch):
    monkeypatch.setattr("metrics.execution.inside.tables.MOST_ROWS", 2)
    assert summarise(1, [[1], [2], [3]], 0) == summarise(1, [[1], [2]], 0) != summarise(1, [[1], [3]], 0)


@pytest.mark.parametrize(("limit", "one_file"), [("WORKSPACE_BYTES", 110_000), ("WORKSPACE_FILES", 1)])
def test_what_an_archive_leaves_out_has_limits_too(monkeypatch, limit, one_file):
    def read(clutter):
        return read_archive(
            io.BytesIO(tarred(dict.fromkeys(["a", *(f".git/{n}" for n in range(clutter))], bytes(100_000))))
        )

    monkeypatch.setattr(limits, limit, one_file)
    assert list(read(CLUTTER_FACTOR - 1).files) == ["a"]
    with pytest.raises(TooLarge, match="Pack only the agent's files"):
        read(CLUTTER_FACTOR + 1)


def test_a_file_of_tasks_has_the_size_of_a_file_of_outputs(monkeypatch):
    monkeypatch.setattr("metrics.tables.FILE_BYTES", 5)
    with pytest.raises(TooLarge):
        tasks_in("input\na\nb\n")


SESSION = [span(n, chat([says("user", f"Hi {n}")], REPLY, **{"gen_ai.conversation.id": "s"}), trace=n) for n in (1, 2)]
TRACES = {
    "workspaces.limits.TRACE_MESSAGES": ([json.loads(line(refund(1)))], 1, 0),
    "workspaces.limits.CONVERSATION_BYTES": (SPANS, 1, 0),
    "workspaces.limits.SESSION_BYTES": (SESSION, 1, 2),
    "traces.formats.json_values._FAULTS_IN_A_ROW": ([f"{line(refund(1))}oops\n{line(refund(2))}".encode()], 2, 1),
}


@pytest.mark.parametrize("constant", TRACES)
def test_traces_are_skipped_or_split(monkeypatch, constant):
    values, within, past = TRACES[constant]
    assert sum(bool(row.recording) for row in rows(*values)) == within
    monkeypatch.setattr(constant, 1)
    assert sum(bool(row.recording) for row in rows(*values)) == past


@pytest.mark.parametrize("constant", ["MOST_BYTES", "MOST_CELLS"])
def test_a_large_file_is_not_read_as_data(monkeypatch, constant):
    assert data_in("book.xlsx", workbook())
    monkeypatch.setattr(f"traces.folders.data.{constant}", 1)
    assert data_in("book.xlsx", workbook()) is None


def test_search_reads_the_start_of_a_long_trace(monkeypatch):
    monkeypatch.setattr(words, "TRACE_CHARACTERS", 4)
    assert words.of_messages([{"role": "user", "content": "near far"}]) == "near"


@pytest.mark.parametrize("module", ["code.reading", "sql.reading", "report.facts", "trace.reading"])
def test_ops_abstain_on_an_output_too_long_to_read(monkeypatch, module):
    monkeypatch.setattr(f"metrics.packs.{module}.LONGEST", 5)
    found = findings(module.partition(".")[0], outputs_of({"long": "words " * 3}))["long"].values()
    assert any(finding.answer == "abstain" and "over 5 characters" in finding.reason for finding in found)
    assert "drawback" not in {finding.answer for finding in found}
