import sqlite3
from contextlib import closing

import psycopg
import pytest

from metrics.execution import sqlite, tables
from metrics.execution.batches import Bounds
from metrics.execution.postgresql import PostgreSQL
from metrics.kit import Kit
from metrics.ops import Fault
from metrics.packs.sql.running import FailsToRun
from metrics.packs.sql.static import OffSchema
from runtime.sandbox.contract import MIB
from skills.files import File
from tests import services

from .asking import findings, fired, outputs_of

SHOP = [
    "CREATE TABLE customer (id INT PRIMARY KEY, name TEXT, country TEXT, note TEXT)",
    "CREATE TABLE sale (id INT PRIMARY KEY, customer_id INT REFERENCES customer (id), total REAL)",
    "INSERT INTO customer VALUES (1, 'Ada', 'UK', NULL), (2, 'Bo', 'SE', NULL), (3, 'Cy', 'UK', NULL)",
    "INSERT INTO sale VALUES (1, 1, 10), (2, 1, 2.5), (3, 2, 7)",
]
ON_SHOP = {"database": "shop"}
JOINED = "FROM customer JOIN sale ON customer.id = sale.customer_id"


def shop_file(*more):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(";".join([*SHOP, *more]))
        return {"shop": File(connection.serialize())}


@pytest.fixture(scope="module")
def postgresql():
    with services.postgresql() as url:
        with psycopg.connect(url) as connection:
            connection.execute(";".join([*SHOP, "CREATE SEQUENCE ticket"]))
        yield url


@pytest.fixture(params=["sqlite", "postgresql", "snowflake"])
def kit(request):
    if request.param == "sqlite":
        made = Kit(shop_file())
    elif request.param == "postgresql":
        made = Kit(connections={"shop": request.getfixturevalue("postgresql")})
    else:
        import fakesnow
        from snowflake import connector

        made = Kit(connections={"shop": "snowflake://reader:secret@account/shop/public?warehouse=small"})
        made.opened.enter_context(fakesnow.patch())
        with connector.connect(database="shop", schema="public") as connection:
            for statement in SHOP:
                connection.cursor().execute(statement)
    with closing(made):
        yield made


@pytest.mark.filterwarnings("ignore:Arrow output")
def test_every_engine_runs_compares_and_changes_nothing(kit):
    queries = {
        "deletes": "DELETE FROM sale",
        "smuggles": "SELECT 1; DROP TABLE sale",
        "right": f"SELECT name, SUM(total) {JOINED} GROUP BY name; -- by customer",
        "turned round": f"Try this:\n```sql\nSELECT SUM(total) AS spent, name {JOINED} GROUP BY name\n```",
        "right again": f"The query is:\nSELECT name, SUM(total) {JOINED} WHERE name LIKE '%' GROUP BY name",
        "and again": f"WITH sold AS (SELECT name, total {JOINED}) SELECT name, SUM(total) FROM sold GROUP BY 1",
        "and once more": f"SELECT name, SUM(total) * 1.0 {JOINED} GROUP BY name ORDER BY name DESC",
        "guesses": f"SELECT name, SUM(total) {JOINED} WHERE country = 'Britain' GROUP BY name",
        "invents": "SELECT name, spent FROM customer",
        "chats": "I do not know",
    }
    found = findings("sql", outputs_of(queries, "What total did each customer spend?", ON_SHOP), kit=kit)
    wrong = {"disputed_30", "outvoted"}
    assert {name: ops for name, ops in fired(found).items() if ops} == {
        "deletes": {"fails_to_run"},
        "smuggles": {"fails_to_run"},
        "guesses": {"empty_result", "absent_value", "unasked_value", *wrong},
        "invents": {"off_schema", "fails_to_run", *wrong},
        "chats": {"unparsable"},
    }
    assert found["invents"]["off_schema"].quote == "spent"
    assert found["right"]["outvoted"].answer == "clean"


def test_a_query_alone_is_held_against_its_question_and_its_result():
    cases = {
        "null_column": ("List the notes.", "SELECT id, note FROM customer"),
        "duplicate_rows": ("List the countries.", "SELECT country FROM customer"),
        "tied_cut": ("Who comes last by country?", "SELECT name FROM customer ORDER BY country DESC LIMIT 1"),
        "misses_demand": ("What is the average sale?", "SELECT SUM(total) FROM sale"),
        "extra_column": ("Who buys most?", f"SELECT name, COUNT(*) {JOINED} GROUP BY 1 ORDER BY 2 DESC LIMIT 1"),
        "ignored_number": ("Which sales exceed 5?", "SELECT id FROM sale WHERE total > 0"),
        "loose_join": ("Who bought what?", "SELECT name, total FROM customer, sale"),
        "ungrouped": ("Total by name?", f"SELECT name, SUM(total) {JOINED}"),
        "": ("Who is in the UK?", 'SELECT name FROM customer WHERE country = "UK"'),
        "off_key": ("Who bought?", "SELECT name FROM customer WHERE id IN (SELECT sale_id FROM line)"),
    }
    outputs = [one for op, (task, query) in cases.items() for one in outputs_of({op: query}, task, ON_SHOP)]
    kit = Kit(shop_file("CREATE TABLE line (sale_id INT REFERENCES sale)", "INSERT INTO line VALUES (1)"))
    assert fired(findings("sql", outputs, kit=kit)) == {op: {op} - {""} for op in cases}


def test_on_sqlite_a_query_that_writes_or_passes_a_limit_costs_one_result(monkeypatch):
    monkeypatch.setattr(sqlite, "BOUNDS", Bounds(processor=1, memory=64 * MIB))
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000000)"
    errors = {
        "DELETE FROM sale": "attempt to write a readonly database",
        "ATTACH 'other' AS other": "not authorized",
        "PRAGMA query_only = OFF": "not authorized",
        f"{counting} SELECT max(i) FROM n": "it runs out of time",
        "SELECT length(randomblob(80000000))": "it runs out of memory",
        sqlite.SQLite.columns_query: "",
        "SELECT * FROM search('word')": "",
        "SELECT count(*) FROM sale": "",
    }
    files = shop_file("CREATE VIRTUAL TABLE search USING fts5(body)", "CREATE VIEW broken AS SELECT * FROM gone")
    results = sqlite.SQLite(files["shop"].data, Kit()).run(list(errors))
    assert [table.error for table in results] == list(errors.values())
    assert results[-1].first == [["3"]]


def test_on_postgresql_a_query_that_writes_or_passes_a_limit_costs_one_result(postgresql, monkeypatch):
    monkeypatch.setattr(tables, "QUERY_SECONDS", 0.5)
    errors = {
        "WITH gone AS (DELETE FROM sale RETURNING id) SELECT * FROM gone": "data-modifying",
        "SELECT 1; COMMIT; DELETE FROM sale": "multiple commands",
        "SELECT * FROM sale FOR UPDATE": "read-only",
        "SELECT nextval('ticket')": "may change something",
        "SELECT set_config('statement_timeout', '0', false)": "may change something",
        "SELECT count(*) FROM generate_series(1, 8000) a, generate_series(1, 8000) b": "runs out of time",
        "SELECT repeat('x', 200000)": "a row of over",
    }
    with closing(Kit()) as kit:
        *refused, after = PostgreSQL("shop", postgresql, kit).run([*errors, "SELECT count(*) FROM sale"])
    for table, error in zip(refused, errors.values(), strict=True):
        assert error in table.error
    assert after.first == [["3"]]


def test_a_query_that_would_keep_the_parser_busy_is_given_up():
    [row] = findings("sql", outputs_of({"a": "SELECT 1 FROM sale" + " JOIN sale" * 16})).values()
    assert row["unparsable"].reason == "It is too intricate to read."


@pytest.mark.parametrize("schema", [";\n".join(SHOP[:2]), {"customer": ["id", "name"]}])
def test_without_a_database_the_schema_serves_and_the_rest_abstain(schema):
    queries = {"fits": "SELECT `name` FROM customer", "strays": "SELECT age FROM customer"}
    found = findings("sql", outputs_of(queries, "Who?", {"schema": schema}))
    assert fired(found) == {"fits": set(), "strays": {"off_schema"}}
    assert found["fits"]["fails_to_run"].answer == "abstain"


@pytest.mark.parametrize(
    ("database", "message"),
    [
        ("missing.sqlite", "Add the SQLite file"),
        ("postgresql://user:secret@127.0.0.1/shop", "is an address"),
        ("notes.txt", "not a database"),
        ("down", "cannot be reached"),
    ],
)
def test_a_database_that_cannot_be_had_is_a_fault_and_no_verdict(database, message):
    down = f"postgresql://user:secret@127.0.0.1:{services.free_port()}/shop"
    kit = Kit({"notes.txt": File(b"Not a database. " * 20)}, connections={"down": down})
    with pytest.raises(Fault, match=message) as fault:
        findings("sql", outputs_of({"a": "SELECT 1"}, context={"database": database}), [FailsToRun()], kit)
    assert "secret" not in str(fault.value)


def test_a_changed_database_changes_the_fingerprint():
    [output] = outputs_of({"a": "SELECT 1"}, context=ON_SHOP)
    before, same, after = (Kit(files) for files in (shop_file(), shop_file(), shop_file("DROP TABLE sale")))
    assert OffSchema().fingerprint(output, before) == OffSchema().fingerprint(output, same)
    assert OffSchema().fingerprint(output, before) != OffSchema().fingerprint(output, after)
