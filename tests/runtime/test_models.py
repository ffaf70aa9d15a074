import threading
from datetime import date, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from runtime import jobs, ledger, llm, providers, roles
from runtime.chat import ChatRequest, Message, Reply, Usage
from runtime.jobs import lifecycle, scheduler
from runtime.models import Budget, Job, ModelCall, ModelSetting
from tests.model_server import HANG, Failure, ModelServer
from tests.scenes import drain
from tests.threads import at_once, until
from workspaces.access import Access, Actor
from workspaces.errors import Forbidden, Invalid, PawlError
from workspaces.models import AuditEntry, Workspace

SHOP = "/api/v1/workspaces/shop/"
KEY = "sk-made-up-for-this-test"
HELLO = ChatRequest((Message("user", "Hi"),), max_tokens=99)  # Estimated at 100 tokens.


@pytest.fixture(scope="module", autouse=True)
def _sdk_is_loaded():
    providers.preload("openai")


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(llm, "_FIRST_PAUSE", 0.001)


@pytest.fixture
def shop(root):
    """Models need no repository."""
    return Access(Workspace.objects.create(name="shop"), Actor(root))


@pytest.fixture
def context(shop):
    return jobs.Context(lifecycle.claim(roles.start_test(shop, "solver").pk), 120)


@pytest.fixture
def call(context):
    return lambda request=HELLO, **options: llm.Model(context, "solver").call(request, **options)


def costing(**tokens):
    return Reply(Message("assistant", "OK"), Usage(**tokens))


def states():
    return list(ModelCall.objects.order_by("pk").values_list("state", flat=True))


def test_a_key_reaches_the_provider_and_is_never_stored_or_shown_in_the_clear(shop, root, api_of):
    api = api_of(root)
    with ModelServer(Failure(401, f"Incorrect API key: {KEY}")) as server:
        answers = [api.put(f"{SHOP}models/solver/", {"model": "m", "base_url": server.url, "api_key": KEY})]
        api.post(f"{SHOP}models/solver/test/")
        drain()
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert answers[0].json()["has_key"] is True
    answers += [api.get(SHOP + path) for path in ("models/", "jobs/", "ledger/", "audit/")]
    stored = [list(model.objects.values()) for model in (ModelSetting, ModelCall, Job, AuditEntry)]
    shown = str([answer.json() for answer in answers])
    assert "Incorrect API key" in shown
    assert KEY not in f"{shown} {stored}"
    assert ModelSetting.objects.get().sealed_key not in shown


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"model": "other"}, True),
        ({"api_key": ""}, False),
        ({"base_url": "http://127.0.0.1:9/other"}, False),
        ({"base_url": ""}, False),
        ({"provider": "anthropic"}, False),
    ],
)
def test_a_stored_key_never_follows_a_model_to_a_new_address(shop, change, kept):
    roles.configure(shop, "solver", model="m", base_url="http://127.0.0.1:9/v1", api_key=KEY)
    assert roles.configure(shop, "solver", **change).has_key is kept


def test_a_changed_secret_key_asks_for_the_stored_key_again(shop, model_for, call, settings):
    server = model_for(shop, "OK", api_key=KEY)
    settings.SECRET_KEY = "another"
    with pytest.raises(PawlError, match="Enter the key again"):
        call()
    assert server.requests == []


def test_only_an_instance_admin_names_a_new_address(shop, join):
    admin, url = join(shop, "admin"), "http://127.0.0.1:9/v1"
    with pytest.raises(Forbidden, match="instance admin"):
        roles.configure(admin, "solver", model="m", base_url=url)
    roles.configure(shop, "solver", model="m", base_url=url)
    assert roles.configure(admin, "check", model="m", base_url=url).base_url == url


def test_bad_settings_are_refused_and_store_nothing(shop, root, api_of):
    api = api_of(root)
    bad = [{"base_url": url} for url in ("localhost:9", "file:///x", "http://[", "http://a:b@127.0.0.1")]
    bad += [{"input_price": -1}, {"output_price": "NaN"}, {"input_price": 1e30}, {"concurrency": 0}]
    bad += [{"timeout": 10**20}, {"provider": "other"}, {"region": "a.b/c"}, {"model": ""}]
    for fields in bad:
        assert api.put(f"{SHOP}models/solver/", {"model": "m"} | fields).status_code == 400, fields
    for fields in ({"monthly_dollars": -1}, {"monthly_tokens": -1}, {"monthly_tokens": 2**63}):
        assert api.patch(f"{SHOP}budget/", fields).status_code == 400, fields
    assert not ModelSetting.objects.exists()
    assert not Budget.objects.exists()


def test_pawl_model_plays_every_role_that_has_no_model_of_its_own(shop, call, settings, monkeypatch):
    with pytest.raises(llm.ModelUnavailable, match="set PAWL_MODEL"):
        call()
    settings.PAWL_MODEL = "openai:llama3:8b"
    roles.configure(shop, "check", model="own")
    with ModelServer("OK") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        assert call().message.text == "OK"
    assert server.requests[0].body["model"] == "llama3:8b"
    assert roles.setting_for(shop.workspace, "check").model == "own"
    roles.clear(shop, "check")
    assert roles.setting_for(shop.workspace, "check").model == "llama3:8b"


@pytest.mark.parametrize("text", ["gpt-4o", "openai:", "google:gemini"])
def test_a_mistyped_pawl_model_is_explained(settings, text):
    settings.PAWL_MODEL = text
    with pytest.raises(Invalid, match="must be PROVIDER:MODEL"):
        roles.default_setting("solver")


def test_the_connection_test_reports_an_answer_or_the_first_failure(shop, model_for):
    model_for(shop, "OK", Failure(503, "Overloaded"), "OK")
    good, bad = roles.start_test(shop, "solver"), roles.start_test(shop, "solver")
    drain()
    assert Job.objects.get(pk=good.pk).result["answer"] == "OK"
    assert "Overloaded" in Job.objects.get(pk=bad.pk).error


def test_passing_failures_are_retried_and_each_try_is_in_the_ledger(shop, model_for, call):
    model_for(shop, Failure(429, "Slow down"), Failure(503, "Busy"), costing(input=7, output=3))
    assert call().message.text == "OK"
    assert states() == ["failed", "failed", "answered"]
    assert ledger.budget_of(shop.workspace).spent_tokens == 10


@pytest.mark.parametrize(
    ("status", "error", "tries"),
    [(500, llm.ModelUnavailable, llm.ATTEMPTS), (401, llm.ModelUnavailable, 1), (400, llm.RequestRejected, 1)],
)
def test_only_what_may_pass_is_retried_and_not_for_ever(shop, model_for, call, status, error, tries):
    server = model_for(shop, Failure(status, "No luck"))
    with pytest.raises(error, match="No luck"):
        call()
    assert len(server.requests) == tries


def test_a_call_that_hangs_times_out_and_frees_its_slot_for_the_retry(shop, model_for, call):
    model_for(shop, HANG, "OK", timeout=1, concurrency=1)
    assert call().message.text == "OK"
    assert states()[0] == "failed"


def test_a_caller_can_give_up_during_the_pause_that_a_provider_asks_for(shop, model_for, call, monkeypatch):
    monkeypatch.setattr(llm, "_LONGEST_PAUSE", 3600)
    model_for(shop, Failure(429, "Slow down", {"retry-after": "3600"}))

    def check():
        if states() == ["failed"]:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        call(check=check)


def test_a_cancelled_call_is_charged_for_its_prompt(shop, model_for, call, context):
    model_for(shop, lambda _: context.interrupted.set() or HANG)
    with pytest.raises(jobs.Interrupted):
        call()
    assert states() == ["failed"]
    assert ledger.budget_of(shop.workspace).spent_tokens == 1


def test_the_call_of_a_worker_that_died_keeps_its_estimate_and_is_closed(shop, context):
    ledger.reserve(context.job, roles.configure(shop, "solver", model="m"), HELLO)
    Job.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    scheduler.sweep()
    assert states() == ["failed"]
    assert ledger.budget_of(shop.workspace).spent_tokens == 100


def test_calls_run_together_up_to_the_cap_and_no_further(shop, model_for, call):
    full, open_calls, counts = threading.Barrier(3), [], []

    def model(_):
        open_calls.append(1)
        counts.append(len(open_calls))
        full.wait(60)
        threading.Event().wait(0.1)  # Room for a fourth to come, if the cap let it.
        open_calls.pop()
        return "OK"

    model_for(shop, model, concurrency=3)
    at_once(9, lambda _: call())
    assert (len(counts), max(counts)) == (9, 3)


@pytest.mark.parametrize(
    ("prices", "dollars"),
    [
        ({"cache_read_price": Decimal("0.3"), "cache_write_price": 4}, "0.0125"),
        ({"cache_read_price": 0}, "0.006"),
        ({}, "0.066"),
    ],
)
def test_cached_tokens_are_priced_apart_or_else_as_input(shop, context, prices, dollars):
    setting = roles.configure(shop, "solver", model="m", input_price=3, output_price=15, **prices)
    usage = Usage(input=1000, output=100, cache_read=20_000, cache_write=500)
    ledger.settle(ledger.reserve(context.job, setting, HELLO), setting, usage)
    assert ledger.total(ModelCall.objects.all()) == ledger.Spend(1, 21_600, Decimal(dollars), False)
    assert ledger.budget_of(shop.workspace).spent_dollars == Decimal(dollars)


@pytest.mark.parametrize("limit", [{"monthly_tokens": 350}, {"monthly_dollars": Decimal("0.0035")}])
def test_many_calls_at_once_cannot_spend_the_same_budget(shop, model_for, call, limit):
    refused = []

    def model(_):
        until(lambda: len(refused) + len(server.requests) == 10)
        return costing(input=1, output=99)

    def spend(_):
        try:
            call()
        except ledger.OverBudget as error:
            refused.append(error)

    server = model_for(shop, model, input_price=10, output_price=10, concurrency=10)
    ledger.set_budget(shop, **limit)
    at_once(10, spend)
    budget = ledger.budget_of(shop.workspace)
    assert (len(server.requests), budget.spent_tokens, budget.spent_dollars) == (3, 300, Decimal("0.003"))


def test_a_spent_budget_opens_again_when_it_is_lifted_or_the_month_turns(shop, model_for, call):
    model_for(shop, costing(input=1, output=99))
    ledger.set_budget(shop, monthly_tokens=100)
    call()
    with pytest.raises(ledger.OverBudget, match="100 tokens"):
        call()
    Budget.objects.update(month=date(2020, 1, 1))
    call()
    ledger.set_budget(shop, monthly_tokens=None)
    call()
    assert ledger.budget_of(shop.workspace).spent_tokens == 200


def test_an_absurd_reply_limit_is_the_providers_to_refuse(shop, model_for, call):
    model_for(shop, Failure(400, "Too many"), output_price=15)
    with pytest.raises(llm.RequestRejected):
        call(ChatRequest(HELLO.messages, max_tokens=10**30))
    assert states() == ["failed"]
