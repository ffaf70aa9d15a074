"""Blessing traces, and revising or retiring the goldens they became."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel, ValidationError

from runtime.chat import ToolSpec
from skills.manifest import Manifest
from skills.repositories import contents_of
from traces import conversation
from traces.conduct import Conduct
from traces.conversation import Call
from traces.criteria import Criterion
from traces.effects import describe_call, is_write, was_rejected
from traces.facts import Fact
from traces.folders import footprints
from traces.folders.rules import FileRule
from traces.matchers import Matcher, identity, wording
from traces.models import Golden, GoldenVersion, Trace
from traces.shell.calls import Command, Outcome
from workspaces import limits
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, TooLarge
from workspaces.models import Workspace
from workspaces.text import one_line, plural

KINDS_OF_RULE = ("criteria", "matchers", "conduct", "facts", "file_rules")
_TOOLS_FROM = 20

Rule = TypeVar("Rule", bound=BaseModel)


@dataclass(frozen=True)
class Rules:
    """What a person adds to a trace when blessing it."""

    criteria: Sequence[Criterion] = ()
    matchers: Sequence[Matcher] = ()
    conduct: Sequence[Conduct] = ()
    facts: Sequence[Fact] = ()
    cassette: Sequence[Call] | None = None
    """For a written case, which has no calls of its own."""
    file_rules: Sequence[FileRule] = ()

    @classmethod
    def read(
        cls,
        criteria: Sequence[Any] = (),
        matchers: Sequence[Any] = (),
        conduct: Sequence[Any] = (),
        facts: Sequence[Any] = (),
        file_rules: Sequence[Any] = (),
    ) -> "Rules":
        return cls(
            read_all(Criterion, criteria),
            read_all(Matcher, matchers),
            read_all(Conduct, conduct),
            read_all(Fact, facts),
            file_rules=read_all(FileRule, file_rules),
        )

    @classmethod
    def of(cls, version: GoldenVersion) -> "Rules":
        return cls(version.criteria, version.matchers, version.conduct, version.facts, file_rules=version.file_rules)

    @classmethod
    def amending(cls, version: GoldenVersion, **sent: Sequence[Any]) -> "Rules":
        """The kinds of rule that were sent replace the version's own. The other kinds stay."""
        read = cls.read(**sent)
        return replace(cls.of(version), **{kind: getattr(read, kind) for kind in sent})

    @property
    def are_given(self) -> bool:
        return bool(self.criteria or self.matchers or self.conduct or self.facts or self.file_rules)


@dataclass(frozen=True)
class Blessing:
    goldens: list[Golden]
    refused: list[tuple[Trace, str]]
    """Traces that cannot be goldens, each with the reason. A golden blessed as before is in neither list."""


def current_versions(workspace: Workspace) -> QuerySet[GoldenVersion]:
    """What an edit is judged by."""
    versions = GoldenVersion.objects.filter(golden__workspace=workspace, golden__retired=False, is_current=True)
    return versions.select_related("golden").order_by("golden")


def bless(access: Access, traces: QuerySet[Trace], rules: Rules = Rules()) -> Blessing:
    """Bless the traces that can be. If none can, that is an error."""
    access.require(Permission.REVIEW)
    ids = list(traces.order_by("pk").values_list("pk", flat=True)[: limits.BLESS_AT_ONCE + 1])
    if not ids:
        raise Invalid("No trace was chosen, or none matches. Choose some, or widen the filter.")
    if len(ids) > limits.BLESS_AT_ONCE:
        raise TooLarge(f"At most {limits.BLESS_AT_ONCE:,} traces can be blessed at once. Narrow the choice.")
    manifest = contents_of(access.workspace).manifest
    blessing = Blessing([], [])
    for start in range(0, len(ids), 50):  # Short transactions keep SQLite's one writer free for workers.
        chosen = access.workspace.traces.filter(pk__in=ids[start : start + 50]).order_by("pk")
        batch = bless_batch(access, chosen, rules, manifest)
        blessing.goldens.extend(batch.goldens)
        blessing.refused.extend(batch.refused)
    if blessing.refused and not blessing.goldens:
        trace, reason = blessing.refused[0]
        raise Invalid(f"Trace {trace.pk} cannot be blessed. {reason}")
    return blessing


@transaction.atomic
def bless_batch(
    access: Access,
    traces: Iterable[Trace],
    rules: Rules,
    manifest: Manifest,
    *,
    restore: bool = True,
    exemplary: bool = True,
) -> Blessing:
    """Without `restore`, a golden that somebody retired stays retired."""
    blessing = Blessing([], [])
    for trace in traces:
        try:
            file_rules = footprints.proposed(trace, rules.file_rules) if exemplary else rules.file_rules
            version = _derive(trace, replace(rules, file_rules=file_rules), manifest, exemplary)
        except Invalid as error:
            blessing.refused.append((trace, str(error)))
            continue
        golden, created = Golden.objects.get_or_create(
            trace=trace, defaults={"workspace": access.workspace, "name": one_line(trace.title, 80)}
        )
        if created or (golden.retired and restore):
            golden.retired = False
            _adopt(access, golden, version)
            blessing.goldens.append(golden)
        elif not golden.retired and rules.are_given and _differ(version, golden.version):
            reason = f"It is already golden {golden.pk}, with other rules. Change that golden instead."
            blessing.refused.append((trace, reason))
    if blessing.goldens:
        numbers = ", ".join(str(golden.pk) for golden in blessing.goldens)
        access.audit("golden.bless", f"{plural(len(blessing.goldens), 'golden')}: {numbers}")
    return blessing


def revise(
    access: Access,
    golden: Golden,
    *,
    rules: Rules | None = None,
    trace: Trace | None = None,
    name: str = "",
    retired: bool | None = None,
) -> None:
    """Rename, retire or restore a golden. New rules or a new trace make a new version, and the old one stays."""
    access.require(Permission.REVIEW)
    current = golden.version
    rules = replace(rules or Rules.of(current), cassette=None if trace else current.cassette)
    changed = trace or rules != replace(Rules.of(current), cassette=current.cassette)
    manifest = contents_of(access.workspace).manifest
    version = changed and _derive(trace or current.trace, rules, manifest, current.exemplary)
    with transaction.atomic():
        golden.name = one_line(name, 200) or golden.name
        golden.retired = golden.retired if retired is None else retired
        if version and (trace or _differ(version, current)):
            _adopt(access, golden, version)
        golden.save()
        state = "retired" if golden.retired else f"at version {golden.version.number}"
        access.audit("golden.revise", f"golden {golden.pk} is {state}")


def known_calls(workspace: Workspace) -> list[Call]:
    """Every call that the goldens recorded, each with its newest result."""
    known: dict[tuple[str, ...], Call] = {}
    for version in _recorded(workspace).iterator():
        for call in version.cassette:
            if not call.unserved:  # One golden's miss must not hide another's result.
                known.setdefault((*identity(call.tool, call.arguments), wording(call.tool, call.arguments)), call)
    return list(known.values())


def known_tools(workspace: Workspace) -> list[ToolSpec]:
    """The tools that the newest goldens were offered."""
    ids = list(_recorded(workspace).values_list("golden__trace", flat=True)[:_TOOLS_FROM])
    traces = Trace.objects.filter(pk__in=ids).only("tools").order_by("pk")
    return list({tool.name: tool for trace in traces for tool in trace.tool_specs}.values())


def _recorded(workspace: Workspace) -> QuerySet[GoldenVersion]:
    """Newest first. A written case's results are made up, and must not pass for the world's."""
    return current_versions(workspace).exclude(trace__source=Trace.Source.WRITTEN).reverse()


def _derive(trace: Trace, rules: Rules, manifest: Manifest, exemplary: bool) -> GoldenVersion:
    criteria = _check_example(trace, rules) if exemplary else _check_case(trace, rules)
    calls = conversation.calls_in(trace.conversation) if rules.cassette is None else rules.cassette
    return GoldenVersion(
        trace=trace,
        exemplary=exemplary,
        warnings=[*_folder_warnings(trace, manifest, exemplary), *(_warnings(calls, manifest) if exemplary else ())],
        stored_criteria=[criterion.model_dump() for criterion in criteria],
        stored_matchers=[matcher.model_dump() for matcher in rules.matchers],
        stored_conduct=[rule.model_dump() for rule in rules.conduct],
        stored_facts=[fact.model_dump() for fact in rules.facts],
        stored_files=[rule.model_dump() for rule in rules.file_rules],
        stored_cassette=[asdict(call) for call in calls],
    )


def _check_example(trace: Trace, rules: Rules) -> list[Criterion]:
    """Blessed work must meet its own rules. Returns the criteria, with blanks filled in from its answer."""
    if not conversation.user_turns(trace.conversation):
        raise Invalid(
            "It has no user message that the agent answered, so there is nothing to replay. Choose another trace."
        )
    answer = conversation.answer(trace.conversation)
    criteria = [criterion.completed_by(answer) for criterion in rules.criteria]
    for criterion in criteria:
        if not criterion.is_met(answer):
            raise Invalid(
                f"Its own answer does not meet the criterion: {criterion}. "
                "Change the criterion, or write a case instead."
            )
    for rule in rules.conduct:
        if breach := rule.breach(trace.conversation):
            raise Invalid(f"In it the agent {breach}. If that was a failure, make a never-again golden of it.")
    return criteria


def _check_case(trace: Trace, rules: Rules) -> Sequence[Criterion]:
    if not any(message.role == "user" for message in trace.conversation):
        raise Invalid("It has no user message, so there is nothing to replay. Give it one, or choose another trace.")
    if not (rules.criteria or rules.conduct or footprints.breaks(trace, rules.file_rules)):
        raise Invalid("With no good trace to go by, it needs at least one rule or criterion.")
    if not all(criterion.value for criterion in rules.criteria):
        raise Invalid("With no good answer to take it from, every criterion needs its value.")
    return rules.criteria


def _differ(one: GoldenVersion, other: GoldenVersion) -> bool:
    return (Rules.of(one), one.exemplary) != (Rules.of(other), other.exemplary)


def _adopt(access: Access, golden: Golden, version: GoldenVersion) -> None:
    golden.save()  # Also locks the row, so that two revisions take their numbers in turn.
    golden.versions.update(is_current=False)
    version.golden, version.user, version.number = golden, access.actor.user, golden.versions.count() + 1
    version.save()
    golden.version = version


def _folder_warnings(trace: Trace, manifest: Manifest, exemplary: bool) -> Iterator[str]:
    if obstacle := footprints.obstacle(trace, manifest):
        yield obstacle
    footprint = footprints.of(trace)
    if exemplary and footprint and (check := footprint.work.check) and not check.passed:
        yield f"In this trace {check} failed, with status {check.exit_code}. Replays are expected to fail it too."


def _warnings(calls: Sequence[Call], manifest: Manifest) -> Iterator[str]:
    for call in calls:
        described = describe_call(call.tool, call.arguments)
        if not is_write(call, manifest):
            if call.unserved:
                yield f"The read {described} had no recorded result, so the agent worked without it."
        elif was_rejected(call, manifest):
            said = call.result or ""
            if Command.of(call.tool, call.arguments):
                outcome = Outcome.of(said)
                said = (outcome.stderr or outcome.stdout).decode(errors="replace") or f"status {outcome.status}"
            yield f"The write {described} failed, so it is not an expected effect: {one_line(said, 160)}"
        elif call.unserved:
            yield f"The write {described} was never carried out. Replays must attempt it, and are refused too."
        elif call.result is None:
            yield f"The write {described} has no recorded result. It counts as an expected effect."


def read_all(shape: type[Rule], items: Sequence[Any]) -> list[Rule]:
    noun = shape.__name__.replace("Rule", " rule")
    if len(items) > limits.RULES_PER_GOLDEN:
        raise TooLarge(f"A golden takes at most {limits.RULES_PER_GOLDEN} rules of each kind.")
    rules = []
    for number, item in enumerate(items, start=1):
        try:
            rules.append(shape.model_validate(item))
        except ValidationError as error:
            first = error.errors()[0]
            field = "".join(f", {part}:" for part in first["loc"][:1])
            raise Invalid(f"{noun} {number}{field} {first['msg'].removeprefix('Value error, ')}.") from None
    return rules
