"""Requests made up from the API's schema get no server error. PAWL_TEST_EXAMPLES=50 looks harder."""

import os
import socket

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.test import modify_settings
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.scenes import shop_model
from tests.walking import NAMES, furnish, schema
from workspaces import tokens

EXAMPLES = int(os.environ.get("PAWL_TEST_EXAMPLES", "3"))
MODES = list(GenerationMode) if EXAMPLES > 3 else [GenerationMode.POSITIVE]


@pytest.mark.timeout(180 * EXAMPLES)
def test_no_request_that_the_schema_suggests_gets_a_server_error(
    django_db_reset_sequences, shop, join, model_for, monkeypatch
):
    """As a workspace's admin, who can name no address. No job runs, and nothing here can open a connection."""
    names = NAMES | furnish(shop, model_for(shop, shop_model).url)
    headers = {"Authorization": f"Bearer {tokens.issue(join(shop, 'admin').actor)[1]}"}
    monkeypatch.setattr("django.conf.settings.PAWL_API_RATE", 10**6)
    failures, statuses, asked = {}, set(), set()

    def refuse(*arguments, **_):
        failures["connection"] = arguments
        raise OSError("This test opens no connection.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    api = schemathesis.openapi.from_dict(schema())
    # Its asynchronous middleware would start an event loop for each request.
    with modify_settings(MIDDLEWARE={"remove": "servestatic.middleware.ServeStaticMiddleware"}):
        api.app = get_wsgi_application()

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.data())
    def ask(operation, mode, data):
        real = {each.name: names.get(each.name, 1) for each in operation.path_parameters}
        case = data.draw(operation.as_strategy(mode, path_parameters=real))
        status = case.call(headers=headers | {"Host": "localhost"}).status_code
        statuses.add(status)
        asked.add(operation.label)
        if status >= 500:
            failures[operation.label] = (status, case.query, case.body)

    # What removes things comes last, so that the rest finds them.
    operations = sorted((each.ok() for each in api.get_all_operations()), key=lambda each: each.method == "delete")
    operations = [each for each in operations if each.body or each.query or EXAMPLES > 3]  # The walks send the rest.
    for operation in operations:
        for mode in MODES if operation.body or operation.query else MODES[:1]:
            ask(operation, mode)
    assert failures == {}
    assert len(asked) == len(operations)
    assert statuses >= {200, 201, 400}
