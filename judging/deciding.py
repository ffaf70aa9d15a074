"""Asking the gate what comes next, and storing its decision with everything else that bears on it."""

from collections.abc import Sequence
from dataclasses import asdict

from django.utils import timezone

from judging import calibration, conclusions, gate, policy, replays, rulings
from judging.conclusions import Conclusion
from judging.models import Replay, Verdict
from runtime import jobs
from traces.models import GoldenVersion
from workspaces.text import plural


def advance(context: jobs.Context, verdict: Verdict) -> None:
    """Launch the wave that the gate asks for, or store the decision."""
    replays.close(context.job, context.transaction)
    if cause := replays.outage(verdict.evidence):
        with context.transaction():
            decide(verdict, [conclusions.fault(cause)])
        return
    done = list(verdict.evidence.select_related("rollout", "drift").order_by("pk"))
    waves = replays.observations(done)
    step = gate.next_step(verdict.outcomes_on_main, waves, verdict.policy)
    if isinstance(step, gate.Wave):
        stage = stage_of(verdict)
        replays.launch(context, stage, replays.drafts(stage, step, len(waves), verdict), verdict.edit.solver_id)
        return
    evidence = _evidence(verdict, done)
    verdict.ruling, verdict.fixed = asdict(step), rulings.fixed(step, evidence)
    verdict.uncovered = rulings.uncovered(verdict, step, evidence)
    found = list(rulings.conclude(verdict, step, evidence, policy.setting_of(verdict.edit.workspace)))
    with context.transaction():
        if not (verdict.reuses_id or verdict.beneath):
            calibration.forget_before(context.job, step.stale)
        decide(verdict, found)


def stage_of(verdict: Verdict) -> replays.Stage:
    return replays.Stage(verdict.sides[0], verdict.harness, "" if verdict.beneath else verdict.main)


def decide(verdict: Verdict, found: Sequence[Conclusion]) -> None:
    ranked = conclusions.rank(verdict, found)
    verdict.decision, verdict.cause, verdict.reason = ranked[0].decision, ranked[0].cause, ranked[0].reason
    verdict.concerns = [asdict(each) for each in ranked if each.decision != gate.Decision.PASS]
    judged = list(
        verdict.evidence.filter(outcome__in=Replay.JUDGED).values_list("rollout__trace__simulated", "hearing")
    )
    verdict.simulated = any(played or hearing.get("simulated") for played, hearing in judged)
    verdict.summary = _summary(verdict, [hearing for _, hearing in judged])
    verdict.decided_at = timezone.now()
    verdict.save()


def _evidence(verdict: Verdict, done: list[Replay]) -> rulings.Evidence:
    workspace = verdict.edit.workspace
    forks = {int(version): choice["fork"] for version, choice in verdict.choices.items()}
    cached = [
        replay for each in calibration.standings(workspace, verdict.harness, forks).values() for replay in each.replays
    ]
    old, new = ([replay for replay in done if replay.side == side] for side in (Replay.Side.OLD, Replay.Side.NEW))
    versions = GoldenVersion.objects.filter(pk__in=forks).values_list("pk", "golden__name", "exemplary")
    return rulings.Evidence(
        replays=done,
        old=rulings.by_golden([*cached, *old]),
        new=rulings.by_golden(new),
        names={version: name for version, name, _ in versions},
        cases=frozenset(version for version, _, exemplary in versions if not exemplary),
        tools_on_main=calibration.tools_seen(workspace, verdict.harness).union(
            *(replay.tools_called for replay in old)
        ),
    )


def _summary(verdict: Verdict, hearings: list[dict[str, object]]) -> str:
    """What stands in when there is no adjudicator to write one."""
    paths = verdict.edit.paths
    changed = "the model" if verdict.edit.solver_id else paths[0] if len(paths) == 1 else plural(len(paths), "file")
    if not hearings:
        return f"The edit changes {changed}. No replay was judged."
    heard = sum(bool(hearing.get("opinions")) for hearing in hearings)
    judged = f"{heard} went to a judge" if heard else "none went to a judge"
    ran = f"Of {plural(len(hearings), 'replay')} on {plural(len(verdict.choices), 'golden')}, {judged}."
    reused = f" They are those of {verdict.reuses.edit}, which this edit repeats." if verdict.reuses else ""
    return f"The edit changes {changed}. {ran}{reused}"
