"""Which goldens bear on each skill, and which traces could cover a skill that has none."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from judging import calibration, selection, suggesting
from judging.models import Replay
from skills.contents import Contents
from skills.skill_md import Skill
from traces import conversation, goldens, store
from traces.models import GoldenVersion, Trace
from workspaces.models import Workspace

TRACES_SEARCHED = suggesting.NEWEST


@dataclass(frozen=True)
class Steadiness:
    version: GoldenVersion
    standing: calibration.Standing

    @property
    def replays(self) -> int:
        return len(self.standing.replays)

    @property
    def flakiness(self) -> float:
        """The chance that of two replays of main, one passes and the other does not."""
        count, passes = self.replays, self.standing.passes
        return 2 * passes * (count - passes) / (count * (count - 1)) if count > 1 else 0.0


@dataclass(frozen=True)
class Covering:
    steadiness: Steadiness
    link: selection.Link


@dataclass(frozen=True)
class SkillCoverage:
    skill: Skill
    goldens: list[Covering]
    suggested: list[Trace]
    """Only for a skill that no golden uses."""

    @property
    def is_unguarded(self) -> bool:
        """It has goldens, but none that both uses it and passes on main, so none can show harm to it."""
        using = (each.steadiness.standing for each in self.goldens if each.link == "used")
        return bool(self.goldens) and all(standing.reproducible is False for standing in using)


@dataclass(frozen=True)
class Coverage:
    known: bool
    """False for a command agent, which chooses its skills out of Pawl's sight."""
    skills: list[SkillCoverage]
    goldens: list[Steadiness]
    """The flakiest first."""


def cases_of(workspace: Workspace) -> dict[int, selection.Case]:
    """Every current golden version, by its id."""
    versions = goldens.current_versions(workspace)
    read: defaultdict[int, set[str]] = defaultdict(set)
    calibrating = Replay.objects.filter(version__in=versions, calibrates=True)
    for version_id, names in calibrating.values_list("version", "skills_read"):
        read[version_id].update(names)
    lean = versions.select_related("trace").defer("stored_cassette", "trace__metadata", "trace__tools", "trace__words")
    return {
        version.pk: selection.Case(
            version.turns, frozenset(read[version.pk] | conversation.skills_read(version.trace.conversation))
        )
        for version in lean.iterator(chunk_size=100)
    }


def suggestions(workspace: Workspace, contents: Contents, skill_paths: Collection[str], limit: int = 5) -> list[Trace]:
    """Recent traces that would cover these skills if blessed. Each skill gets one before any gets a second."""
    found = _candidates(workspace, contents, skill_paths, limit)
    in_turn = (traces[rank] for rank in range(limit) for traces in found.values() if rank < len(traces))
    return list(dict.fromkeys(in_turn))[:limit]


def survey(workspace: Workspace, contents: Contents) -> Coverage:
    standings = calibration.standings(workspace)
    steadiness = {
        version.pk: Steadiness(version, standings.get(version.pk, calibration.Standing([])))
        for version in goldens.current_versions(workspace).defer("stored_cassette")
    }
    rows = sorted(steadiness.values(), key=lambda row: -row.flakiness)
    if not contents.manifest.agent.is_builtin:
        return Coverage(False, [SkillCoverage(skill, [], []) for skill in contents.skills], rows)
    covering: dict[str, list[Covering]] = {skill.path: [] for skill in contents.skills}
    for pk, case in cases_of(workspace).items():
        if pk in steadiness:  # Unless it was blessed just now.
            for path, link in selection.links(contents, case).items():
                covering[path].append(Covering(steadiness[pk], link))
    unused = [path for path, found in covering.items() if all(each.link != "used" for each in found)]
    suggested = _candidates(workspace, contents, unused, 3)
    skills = [SkillCoverage(skill, covering[skill.path], suggested.get(skill.path, [])) for skill in contents.skills]
    return Coverage(True, skills, rows)


def _candidates(
    workspace: Workspace, contents: Contents, skill_paths: Collection[str], limit: int
) -> dict[str, list[Trace]]:
    found: dict[str, list[Trace]] = {path: [] for path in skill_paths}
    if not found:
        return found
    unblessed = suggesting.newest(store.find(workspace).defer("metadata", "tools", "words"), TRACES_SEARCHED)
    for trace in unblessed.iterator(chunk_size=25):
        if turns := conversation.user_turns(trace.conversation):
            case = selection.Case(turns, frozenset(conversation.skills_read(trace.conversation)))
            for path in selection.uses(contents, case) & found.keys():
                found[path] = [*found[path], trace][:limit]
        if all(len(traces) >= limit for traces in found.values()):
            break
    return found
