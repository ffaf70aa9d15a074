import gc
from contextlib import ExitStack

import pytest
from django.db import connection, transaction
from django.test import TransactionTestCase, modify_settings
from django.test.client import ClientHandler
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from rest_framework.test import APIClient

from runtime import roles
from skills.repositories import create_workspace
from tests.model_server import ModelServer
from tests.scenes import SHOP, files_of
from workspaces import tokens
from workspaces.access import Actor
from workspaces.models import User

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis mixes in literals from the modules that happen to be loaded, so a seed alone does not fix its examples.
providers._get_local_constants = providers.Constants


def _empty_tables(_case):
    """Django's flush truncates, and then makes permissions that Pawl never reads: a fifth of a second a test."""
    tables = connection.introspection.django_table_names(only_existing=True, include_views=False)
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")


TransactionTestCase._fixture_teardown = _empty_tables
# With it, each test client would list the static files, and start an event loop for every request.
_without_static_files = modify_settings(MIDDLEWARE={"remove": "servestatic.middleware.ServeStaticMiddleware"})
ClientHandler.load_middleware = _without_static_files(ClientHandler.load_middleware)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest files go first, so that short ones are left to even out the processes at the end."""
    slow = ("tests/faults/", "tests/frontend/", "tests/pawl/", "tests/evolution/", "tests/judging/", "tests/traces/")
    items.sort(key=lambda item: next((n for n, path in enumerate(slow) if item.nodeid.startswith(path)), len(slow)))


def pytest_collection_finish():
    gc.freeze()  # The modules are no garbage, and searching them takes a second each time.


@pytest.fixture
def root(transactional_db):
    """The instance admin."""
    return User.objects.create_superuser("root")


@pytest.fixture
def make_workspace(root):
    """Makes a workspace from {path: text}, and returns the instance admin's access to it."""
    return lambda texts=SHOP, name="shop": create_workspace(Actor(root), name, files_of(texts))


@pytest.fixture
def shop(make_workspace):
    return make_workspace()


@pytest.fixture
def join(transactional_db):
    """Makes a user with a role in a workspace, and returns their access to it."""

    def join(access, role, username=None):
        user = User.objects.create_user(username or f"a-{role}")
        access.workspace.members.create(user=user, role=role)
        return Actor(user).open(access.workspace.name)

    return join


@pytest.fixture
def api_of():
    """Makes a REST client that holds a new token of the user's."""

    def api_of(user, **token):
        client = APIClient()
        client.default_format = "json"
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {tokens.issue(Actor(user), **token)[1]}")
        return client

    return api_of


@pytest.fixture
def model_for():
    """Serves a scripted model on loopback, and sets it as a role's model in a workspace."""
    with ExitStack() as stack:

        def model_for(access, *steps, role="solver", model="scripted", **fields):
            server = stack.enter_context(ModelServer(*steps))
            roles.configure(access, role, model=model, base_url=f"{server.url}/v1", **fields)
            return server

        yield model_for
