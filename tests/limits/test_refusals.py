"""What a workspace may hold: each service takes as much as its limit, and refuses one more."""

import pytest

from frontend import paging
from judging import triggers
from metrics import curation, examples, grading, notation
from metrics.output_files import Entry
from metrics.outputs import Output
from operations import notifications
from runtime import lookups
from runtime.chat import ToolSpec
from skills import patterns
from tests.scenes import add_traces, bless, graded_metric, refund
from traces import cases, goldens, privacy
from traces.folders import staging
from traces.shell import grants
from traces.tools import listings, servers
from traces.tools.mcp_form import Tool
from workspaces.errors import PawlError
from workspaces.models import AuditEntry

LOOPBACK = "127.0.0.1"


def names(count):
    return [f"n{number}" for number in range(count)]


def hosts(count):
    return [f"{LOOPBACK}:{8000 + number}" for number in range(count)]


def entries(count):
    return [Entry(Output(name, "", "Hi", name), None) for name in names(count)]


def graded(shop, count):
    return shop.workspace.traces.filter(pk__in=[trace.pk for trace in add_traces(shop, *map(refund, range(count)))])


def test_each_service_takes_its_limit_and_no_more(shop, monkeypatch, settings):
    """Each is called with 1, 2 and 3. Either that is how many it is given, or it adds one more each time."""
    settings.EMAIL_HOST = LOOPBACK
    version, _ = graded_metric(shop)
    empty = examples.create(shop, "report", entries(1), "empty")
    empty.ops.all().delete()
    phrases = [{"kind": "contains", "value": "refunded"}]
    services = {
        "operations.notifications.MOST_CHANNELS": lambda n: notifications.add(shop, f"{n}@example.test"),
        "traces.privacy.MOST_MASKS": lambda n: privacy.add(shop, f"mask{n}", f"SECRET{n}"),
        "judging.triggers.PER_SKILL": lambda n: triggers.add(shop, "refunds", f"Prompt {n}"),
        "workspaces.limits.BLESS_AT_ONCE": lambda n: bless(shop, *map(refund, range(10 * n, 11 * n))),
        "workspaces.limits.RULES_PER_GOLDEN": lambda n: goldens.Rules.read(criteria=phrases * n),
        "traces.cases.MOST_TURNS": lambda n: cases.write(shop, names(n), goldens.Rules.read(criteria=phrases)),
        "traces.tools.servers.MOST_SERVERS": lambda n: servers.configure(shop, f"s{n}", "command", "true"),
        "traces.tools.listings.MOST_TOOLS": lambda n: listings.remember(shop, "s", [Tool(ToolSpec(f"t{n}", "", {}))]),
        "runtime.lookups.setup._MOST_HOSTS": lambda n: lookups.configure(shop, "tools", "command", "true", hosts(n)),
        "traces.shell.grants.MOST": lambda n: grants.give(shop, "gh", hosts(n)),
        "traces.folders.staging.COMMAND_LENGTH": lambda n: staging.Scene(None, setup="x" * n),
        "metrics.examples.MOST_EXAMPLES": lambda n: examples.add(shop, empty, entries(n)),
        "metrics.curation.MOST_OPS": lambda n: curation.add(shop, empty, {"kind": "phrases", "phrases": [f"p{n}"]}),
        "metrics.grading.MOST_TRACES": lambda n: grading.start_traces(shop, version, graded(shop, n)),
        "metrics.notation.LONGEST": lambda n: notation.parse("a" * n),
    }
    for constant, service in services.items():
        with monkeypatch.context() as patch:
            patch.setattr(constant, 2)
            service(1)
            service(2)
            with pytest.raises(PawlError, match=r"\b2\b"):
                service(3)


def test_a_regular_expression_has_a_length():
    patterns.check("a" * patterns.PATTERN_LENGTH)
    with pytest.raises(ValueError, match="too long"):
        patterns.check("a" * (patterns.PATTERN_LENGTH + 1))


def test_a_list_is_paged_and_counted_only_so_far(shop, root, api_of):
    AuditEntry.objects.bulk_create(AuditEntry(workspace=shop.workspace) for _ in range(500))
    page = api_of(root).get("/api/v1/workspaces/shop/audit/?limit=9999").json()
    assert (len(page["results"]), bool(page["next"])) == (500, True)
    assert [paging.count(AuditEntry.objects.filter(action=""), most) for most in (499, 500)] == ["499+", "500"]
