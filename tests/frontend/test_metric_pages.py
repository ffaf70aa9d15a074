from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import QueryDict

from judging import metric_criterion
from metrics import examples, runs, versions
from metrics.models import Label, Metric
from metrics.pool import Tier
from tests.frontend.test_pages import browser_of, text_of
from tests.metrics.test_services import data_of, reports
from tests.scenes import add_traces, drain, graded_metric, refund


def file():
    return SimpleUploadedFile("reports.jsonl", data_of(reports(labelled=0, count=20, flaw="TODO")))


def test_a_metric_is_made_labelled_evolved_changed_and_used_by_page(shop, root):
    browser = browser_of(root)
    queue = browser.post("/w/shop/metrics/new/", {"pack": "report", "file": file()}).url
    at = queue.removesuffix("labelling/")
    drain()
    skipped = browser.get(queue).context["example"]
    page = browser.get(queue, {"skip": skipped.pk})
    for _ in range(4):
        shown = page.context["example"]
        assert shown != skipped
        label = "fail" if "TODO" in shown.output.output else "pass"
        page = browser.post(f"{queue}?skip={skipped.pk}&example={shown.pk}", {"label": label}, follow=True)
    assert QueryDict(page.request["QUERY_STRING"]).dict() == {"skip": str(skipped.pk)}
    assert browser.post(f"{queue}?example={shown.pk}", follow=True).context["example"] == shown
    assert Label.objects.count() == 3
    locked = Metric.objects.get().examples.filter(locked=True)[0]
    assert browser.get(queue, {"example": locked.pk}).status_code == 404

    browser.post(f"{at}evolve/")
    drain()
    page = browser.get(at)
    assert "There is no interval" in text_of(page)
    assert 'class="span"' not in page.text
    for each in Metric.objects.get().examples.filter(locked=True):
        Label.objects.create(example=each, passing="TODO" not in each.output.output, source=Label.Source.FILE)
    browser.post(f"{at}evolve/")
    drain()
    page, audit = browser.get(at), versions.audit(Metric.objects.get().versions.last())
    *earlier, last = page.context["chart"].lines["On locked labels"]
    assert last.text.endswith(f"{audit.agreement:.0%} ({audit.low:.0%} to {audit.high:.0%})")
    assert last.span[0] > last.y >= last.span[1]
    assert not any(point.span for point in earlier)
    assert f'<path class="span" d="M{last.x} {last.span[0]}V{last.span[1]}"/>' in page.text
    assert f"95% interval of the last round: {audit.low:.0%} to {audit.high:.0%}" in text_of(page)

    grades = browser.post(f"{at}grade/", {"file": file()}).url
    drain()
    assert "10 pass 10 fail" in text_of(browser.get(grades))

    assert "needs a model" in text_of(browser.post(f"{at}new-op/?kind=judge", {"op-question": "Is it rude?"}))
    op = browser.post(f"{at}new-op/", {"op-phrases": "Porto", "op-when": "present"}).url
    browser.post(op, {"verb": "pin"})
    assert "at least 1 item, not 0" in text_of(browser.post(op, {"op-phrases": "", "op-when": "present"}))
    browser.post(op, {"op-phrases": "Graz", "op-when": "present"})
    assert "has not graded" in text_of(browser.get(at, {"output": shown.key}))
    drain()
    assert "Edited: says_porto" in text_of(browser.get(f"{at}difference/"))
    browser.post(op, {"verb": "retire"})
    browser.post(f"{at}use/", {"use": "gate"})
    gate = metric_criterion.use_of(shop.workspace).gate
    assert (gate.number, "says_porto" in gate.ops) == (5, False)


def test_an_op_that_a_cancelled_run_retired_does_not_stop_changes(shop, root):
    version, _ = graded_metric(shop)
    version.metric.ops.filter(name=version.text).update(tier=Tier.RETIRED)
    browser_of(root).post(f"/w/shop/metrics/{version.metric_id}/ops/cut_off/", {"verb": "pin"})
    assert version.metric.versions.last().text == f"any(cut_off, {version.text})"


def test_a_ruling_on_a_trace_labels_it_at_once(shop, root):
    traces = add_traces(shop, *map(refund, range(6)))
    metric = examples.create(shop, "trace", None)
    trace = metric.examples.filter(locked=False, trace__in=traces)[0].trace_id
    for form, wanted in (({"label": "fail"}, "pass"), ({}, "fail")):
        browser_of(root).post(f"/w/shop/traces/{trace}/label/", form)
        assert runs.class_wanted(metric) == wanted
