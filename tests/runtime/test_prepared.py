import uuid
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.utils import timezone

from runtime import prepared
from runtime.models import Job
from workspaces.models import Workspace

ODD = "50%s ' \" \0 ✓"


@pytest.fixture
def two_jobs(db):
    return [Workspace.objects.create(name=name).jobs.create(kind=name, lease=uuid.uuid4()) for name in ("a", "b")]


def test_each_call_reads_by_its_own_arguments_what_the_orm_would(two_jobs, django_assert_num_queries):
    def leased(lease, before):
        return Job.objects.select_related("workspace").filter(lease=lease, created_at__lt=before)

    read, soon = prepared.select(leased), timezone.now() + timedelta(minutes=1)
    for job in two_jobs:
        with django_assert_num_queries(1):
            [found] = read(job.lease, soon)
            assert found.workspace.key == job.workspace.key
        assert vars(found) | {"_state": None} == vars(leased(job.lease, soon).get()) | {"_state": None}
        assert read(job.lease, job.created_at) == []


def test_changes_store_what_the_orm_would_and_only_in_their_rows(two_jobs):
    job, other = two_jobs
    spend = prepared.update(lambda pk, dollars: (Job.objects.filter(pk=pk), {"spent": F("spent") + dollars}))
    assert [spend(job.pk, Decimal("0.25")), spend(job.pk, Decimal("0.5")), spend(0, Decimal(1))] == [1, 1, 0]
    for each in two_jobs:
        each.result, each.error, each.lease, each.kind = {ODD: [ODD]}, ODD, None, "unsaved"
    prepared.save(job, "result", "error", "lease")
    other.save(update_fields=["result", "error", "lease"])
    mine, theirs = Job.objects.order_by("pk").values_list("result", "error", "lease", "kind", "spent")
    assert (mine, theirs[3:]) == ((*theirs[:3], "a", Decimal("0.75")), ("b", 0))


def test_an_inserted_row_is_what_the_orm_would_store_and_can_be_saved_again(two_jobs):
    fields = {"workspace": two_jobs[0].workspace, "payload": {ODD: 1}, "error": ODD, "lease": uuid.uuid4()}
    prepared.insert(mine := Job(**fields))
    assert Job.objects.get(pk=mine.pk).created_at == mine.created_at
    mine.save()
    rows = Job.objects.filter(pk__in=[mine.pk, Job.objects.create(**fields).pk])
    first, second = rows.values_list(*fields, "state", "spent", "parent")
    assert first == second
