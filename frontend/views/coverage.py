"""What the goldens cover, each skill's trigger prompts, and patrols of main."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from frontend.views.common import number_in, reporting, workspace_page
from judging import alarms, coverage, erosion, patrols, triggers
from skills.repositories import contents_of
from workspaces.access import Access
from workspaces.rows import one


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    workspace = access.workspace
    contents = contents_of(workspace)
    survey, trials = coverage.survey(workspace, contents), triggers.trials(workspace, contents)
    paths = {skill.path for skill in contents.skills}
    context = {
        "tab": "coverage",
        "survey": survey,
        "skills": [
            (covered, [trial for trial in trials if trial.trigger.skill == covered.skill.path])
            for covered in sorted(survey.skills, key=lambda covered: bool(covered.goldens))
        ],
        "uncovered": sum(not covered.goldens for covered in survey.skills),
        "orphans": [trial for trial in trials if trial.trigger.skill not in paths],
        "flaky": [each for each in survey.goldens if each.flakiness],
        "alarms": alarms.standing(workspace),
        "outlook": patrols.outlook(workspace),
        "baseline": erosion.BASELINE,
        "every_merges": patrols.EVERY_MERGES,
    }
    return TemplateResponse(request, "coverage/index.html", context)


@require_POST
@workspace_page
def change_triggers(request: HttpRequest, access: Access) -> HttpResponse:
    sent, place = request.POST, None
    with reporting(request):
        if (doomed := number_in(sent, "remove")) is not None:
            trigger = one(access.workspace.triggers.all(), "trigger prompt", pk=doomed)
            triggers.remove(access, trigger)
        else:
            should = sent.get("should") != "no"
            trigger = triggers.add(access, sent.get("skill", ""), sent.get("prompt", ""), should=should)
        place = trigger.skill  # After an error the page opens at the top, where the message is.
    return redirect(reverse("coverage", args=[access.workspace.name], fragment=place))


@require_POST
@workspace_page
def patrol(request: HttpRequest, access: Access) -> HttpResponse:
    with reporting(request):
        return redirect("job", access.workspace.name, patrols.start(access, baseline="baseline" in request.POST).pk)
    return redirect("coverage", access.workspace.name)
