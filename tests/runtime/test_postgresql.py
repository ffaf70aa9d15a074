import gc
import threading

import psycopg
import pytest
from django.db import OperationalError, connection, transaction

from tests.threads import at_once
from workspaces.models import Workspace

pytestmark = [
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time"),
    pytest.mark.django_db(transaction=True),
]


def backend():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchone()[0]


def test_many_threads_that_wait_between_queries_share_a_few_connections(settings):
    together = threading.Barrier(3 * settings.PAWL_DATABASE_CONNECTIONS)

    def work(_):
        with transaction.atomic():
            [one] = {backend(), backend()}
        transaction.on_commit(lambda: None)
        together.wait(60)  # Nobody would get here last, if those before had kept their connections.
        return {one, backend()}

    assert len(set().union(*at_once(together.parties, work))) <= settings.PAWL_DATABASE_CONNECTIONS


def test_rows_that_are_streamed_keep_their_connection_through_other_queries():
    Workspace.objects.bulk_create(Workspace(name=f"w{n}") for n in range(5))
    assert [Workspace.objects.count() for _ in Workspace.objects.iterator(chunk_size=2)] == [5] * 5
    assert connection.connection is None


def test_a_dropped_connection_fails_only_a_transaction_that_was_using_it():
    def drop(pid):
        with psycopg.connect(**connection.get_connection_params(), autocommit=True) as other:
            assert other.execute("SELECT pg_terminate_backend(%s, 30000)", [pid]).fetchone() == (True,)

    drop(idle := backend())
    assert backend() != idle

    @transaction.atomic
    def interrupted():
        Workspace.objects.create(name="lost")
        drop(backend())
        Workspace.objects.create(name="too")

    with pytest.raises(OperationalError):
        interrupted()
    assert not Workspace.objects.exists()


def test_threads_that_end_without_closing_do_not_drain_the_pool(settings):
    for _ in range(settings.PAWL_DATABASE_CONNECTIONS):
        thread = threading.Thread(target=lambda: connection.ensure_connection())
        thread.start()
        thread.join()
    gc.collect()
    assert Workspace.objects.count() == 0
