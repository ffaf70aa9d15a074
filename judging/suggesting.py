"""Which traces to bless for the most that no golden covers yet: skills, kinds of effect and tools."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from judging import selection
from skills.contents import Contents
from skills.manifest import EffectClass
from traces import conversation, effects, goldens, store
from traces.models import Golden, Trace
from workspaces.models import Workspace
from workspaces.text import one_line

NEWEST = 200
"""Each trace must be read and routed. Older ones are found only by searching for what these lack."""
LONGEST = 200
"""In messages. A longer trace costs too much to replay with every edit."""
MOST = 50
_SEARCHES, _A_SEARCH = 25, 3
_NAMED = 4

_WORTH = {"skill": 4, "effect": 2, "tool": 1}
"""An edit to a skill with no golden is always held, so a skill comes first."""
_WORDING = {
    "skill": ("uses the skill {}", "uses the skills {}"),
    "effect": ("has {} effects", "has {} effects"),
    "tool": ("calls {}", "calls {}"),
}


class Feature(NamedTuple):
    kind: Literal["skill", "effect", "tool"]
    name: str


@dataclass(frozen=True)
class Suggestion:
    trace: Trace
    adds: list[Feature]
    """What neither a golden nor an earlier suggestion covers."""

    @property
    def reason(self) -> str:
        claims = []
        for kind, verbs in _WORDING.items():
            if names := [one_line(each.name, 60) for each in self.adds if each.kind == kind]:
                shown = names if len(names) <= _NAMED + 1 else [*names[:_NAMED], f"{len(names) - _NAMED} more"]
                claims.append(verbs[len(names) > 1].format(_listed(shown)))
        return f"It {'; it '.join(claims)}. No golden does yet."


def suggest(workspace: Workspace, contents: Contents, limit: int = 10) -> list[Suggestion]:
    """The best first. Pawl cannot tell whether the agent did well in them: that is for the reviewer."""
    blessed = goldens.current_versions(workspace).values_list("trace", flat=True)
    covered = set().union(*_read(blessed, contents).values())
    candidates = _read(newest(store.find(workspace), NEWEST).values_list("pk", flat=True), contents)
    for found in list(_searches(workspace, contents, covered.union(*candidates.values())))[:_SEARCHES]:
        candidates |= _read(newest(found, _A_SEARCH).values_list("pk", flat=True), contents)
    return _greedy(candidates, covered, limit)


def _greedy(candidates: Mapping[Trace, set[Feature]], covered: set[Feature], limit: int) -> list[Suggestion]:
    def merit(trace: Trace) -> tuple[int, int, int]:
        return sum(_WORTH[each.kind] for each in candidates[trace] - covered), -trace.message_count, trace.pk

    chosen: list[Suggestion] = []
    while len(chosen) < limit and (best := max(candidates, key=merit, default=None)):
        if not (adds := candidates[best] - covered):
            break
        chosen.append(Suggestion(best, sorted(adds)))
        covered = covered | adds
    return chosen


def newest(traces: QuerySet[Trace], count: int) -> QuerySet[Trace]:
    """Of those worth suggesting. A trace whose golden was retired has been turned down once already."""
    never_blessed = ~Exists(Golden.objects.filter(trace=OuterRef("pk")))
    return traces.filter(never_blessed, message_count__lte=LONGEST).order_by("-pk")[:count]


def _searches(workspace: Workspace, contents: Contents, known: set[Feature]) -> Iterator[QuerySet[Trace]]:
    for skill in contents.skills if contents.manifest.agent.is_builtin else ():
        if Feature("skill", skill.name) not in known:
            yield store.find(workspace, search=skill.name)
    for tool in contents.manifest.effects:
        if Feature("tool", tool) not in known:
            yield store.find(workspace, tools=[tool])


def _read(ids: Iterable[int], contents: Contents) -> dict[Trace, set[Feature]]:
    found = {}
    chosen = Trace.objects.filter(pk__in=list(ids))
    for trace in chosen.select_related("footprint").defer("metadata", "tools", "words").iterator(25):
        found[trace] = set(_features(trace, contents))
        del trace.messages, trace.conversation  # Or thousands of conversations would be in memory at once.
    return found


def _features(trace: Trace, contents: Contents) -> Iterator[Feature]:
    if not (turns := conversation.user_turns(trace.conversation)):
        return
    if contents.manifest.agent.is_builtin:  # Any other chooses its skills out of Pawl's sight.
        used = selection.uses(contents, selection.Case(turns, frozenset(conversation.skills_read(trace.conversation))))
        yield from (Feature("skill", skill.name) for skill in contents.skills if skill.path in used)
    for call in conversation.calls_in(trace.conversation):
        if not effects.was_rejected(call, contents.manifest):
            yield Feature("tool", call.tool)
            if (effect := contents.manifest.effect_of(call.tool)) != EffectClass.READ:
                yield Feature("effect", effect.value)
    if hasattr(trace, "footprint"):
        yield from (Feature("effect", f"file-{change.verb}") for change in trace.footprint.work.files)
        yield from (Feature("effect", f"ref-{ref.verb}") for ref in trace.footprint.work.refs)


def _listed(names: Iterable[str]) -> str:
    *rest, last = names
    return f"{', '.join(rest)} and {last}" if rest else last
