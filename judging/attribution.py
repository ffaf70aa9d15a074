"""Whether a replay differs from its golden only because the world has moved."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from judging import judges, opinions, questions
from metrics.digests import digest_of
from runtime import jobs, judge_prompts, lookups
from runtime.models import Lookup, ModelSetting
from skills.manifest import Manifest
from traces.conversation import parse_arguments
from traces.effects import Difference, describe_call, is_write
from traces.facts import Fact
from traces.matchers import identity
from workspaces.text import one_line

CONFIDENCE = 0.75
FACTS_LOOKED_UP = 4

_READS_WEIGHED = 8
_LONGEST_VALUE = 1_000
_BACKGROUND = 8_000


@dataclass(frozen=True)
class Change:
    fact: str
    old: str
    new: str
    source: str


@dataclass(frozen=True)
class Attribution:
    changes: Sequence[Change]
    ruling: str
    confidence: float
    simulated: bool


def changed_reads(pair: judges.Pair, manifest: Manifest) -> list[Change]:
    """The live reads that returned something other than what the cassette recorded."""
    matchers = pair.version.matchers
    recorded = defaultdict(list)
    for call in pair.version.cassette:
        if call.tool in manifest.live and call.result is not None and not call.unserved:
            recorded[identity(call.tool, call.arguments, matchers)].append(parse_arguments(call.result))
    changes = []
    for call in pair.calls:
        known = recorded.get(identity(call.tool, call.arguments, matchers))
        if not known or call.result is None or call.unserved or is_write(call, manifest):
            continue
        if (result := parse_arguments(call.result)) not in known:
            path, old, new = _narrowed(known[0], result)
            read = describe_call(call.tool, call.arguments)
            fact = f"{one_line('.'.join(path), 80)} of {read}" if path else read
            changes.append(Change(fact, _shown(old), _shown(new), call.tool))
    return list(dict.fromkeys(changes))[:_READS_WEIGHED]


def attribute(
    context: jobs.Context, judge: ModelSetting, pair: judges.Pair, difference: Difference, reads: Sequence[Change]
) -> Attribution | None:
    """The ruling, if changed facts explain the whole difference. Raises PawlError if that cannot be told."""
    facts, simulated = _changed_facts(context, judge, pair.version.facts[:FACTS_LOOKED_UP])
    named = {(change.old, change.new) for change in facts}
    changes = [*facts, *(read for read in reads if (read.old, read.new) not in named)]
    added = [str(effect) for effect in difference.unexpected]
    if not changes or judge_prompts.meddling([*added, *(c.new for c in changes)], [c.old for c in changes]):
        return None
    material = {
        "changes": [{"fact": change.fact, "old": change.old, "new": change.new} for change in changes],
        "criteria": judge_prompts.clip([f"The answer {rule}." for rule in pair.version.criteria], _BACKGROUND),
        "user_turns": pair.turns,
        "before": pair.blessed,
        "after": pair.given,
        "actions_dropped": [str(effect) for effect in difference.missing],
        "actions_added": added,
    }
    answer = opinions.ask(context, judge, questions.ATTRIBUTION.about(material))
    if answer.data["explained"] != "all" or answer.data["confidence"] < CONFIDENCE:
        return None
    ruling = one_line(answer.data["reason"], 500)
    return Attribution(changes, ruling, answer.data["confidence"], simulated or answer.simulated)


def _changed_facts(context: jobs.Context, judge: ModelSetting, facts: Sequence[Fact]) -> tuple[list[Change], bool]:
    lookup = lookups.lookup_for(context.job.workspace, Lookup.Duty.FACTS) if facts else None
    if lookup is None:
        return [], False
    changes, simulated = [], False
    for fact in facts:
        findings = _search(context, lookup, fact.query or fact.name)
        if not findings:
            continue
        material = {"fact": fact.name, "old": fact.value, "findings": findings}
        answer = opinions.ask(context, judge, questions.FACT.about(material))
        reply, sources = answer.data, [finding["source"] for finding in findings]
        new = one_line(reply["value"], _LONGEST_VALUE)
        if reply["changed"] == "yes" and reply["confidence"] >= CONFIDENCE and new not in ("", fact.value):
            source = reply["source"] if reply["source"] in sources else ", ".join(sources)
            changes.append(Change(fact.name, fact.value, new, source))
            simulated |= answer.simulated
    return changes, simulated


def _search(context: jobs.Context, lookup: Lookup, query: str) -> list[dict[str, str]]:
    """Once for all the replays of a verdict, so that old and new commit meet the same world."""

    def find() -> opinions.Answer:
        found = [each for each in lookups.search(context, lookup, query) if not judge_prompts.meddling([each.text])]
        texts = judge_prompts.clip([each.text for each in found], _BACKGROUND)
        return opinions.Answer([asdict(each) | {"text": text} for each, text in zip(found, texts, strict=True)])

    question = digest_of([context.job.parent_id or context.job.pk, lookup.kind, lookup.target, query])
    return opinions.once(context, question, find).data


def _narrowed(old: Any, new: Any) -> tuple[list[str], Any, Any]:
    """The parts of two results that differ, and the path to them."""
    if not (isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys()):
        return [], old, new
    keys = [key for key in old if old[key] != new[key]]
    if len(keys) > 1:
        return [], {key: old[key] for key in keys}, {key: new[key] for key in keys}
    path, old, new = _narrowed(old[keys[0]], new[keys[0]])
    return [*keys, *path], old, new


def _shown(value: Any) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), _LONGEST_VALUE)
