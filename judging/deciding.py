"""Asking the gate what comes next, and storing its decision with everything else that bears on it."""

from collections.abc import Sequence
from dataclasses import asdict

from django.utils import timezone

from judging import calibration, gate, policy, replays, rulings
from judging.models import Replay, Verdict
from judging.rulings import Conclusion
from runtime import jobs
from traces.models import GoldenVersion
from workspaces.text import plural


def advance(context: jobs.Context, verdict: Verdict) -> None:
    """Launch the wave that the gate asks for, or store the decision."""
    replays.close(context.job, context.transaction)
    if cause := replays.outage(verdict.evidence):
        with context.transaction():
            decide(verdict, [rulings.fault(cause)])
        return
    done = list(verdict.evidence.select_related("rollout", "drift").order_by("pk"))
    waves = replays.observations(done)
    step = gate.next_step(verdict.outcomes_on_main, waves, verdict.policy)
    if isinstance(step, gate.Wave):
        stage = stage_of(verdict)
        replays.launch(
            context, stage, replays.drafts(stage, step, len(waves), verdict), verdict.edit.solver_id
        )
        return
    evidence = _evidence(verdict, done)
    verdict.ruling, verdict.fixed = asdict(step), rulings.fixed(step, evidence)
    verdict.uncovered = rulings.uncovered(verdict, step)
    found = list(rulings.from_replays(verdict, step, evidence, policy.setting_of(verdict.edit.workspace)))
    with context.transaction():
        if not (verdict.reuses_id or verdict.beneath):
            calibration.forget_before(context.job, step.stale)
        decide(verdict, found)


def stage_of(verdict: Verdict) -> replays.Stage:
    return replays.Stage(verdict.sides[0], verdict.harness, "" if verdict.beneath else verdict.main)


def decide(verdict: Verdict, found: Sequence[Conclusion]) -> None:
    ranked = rulings.rank(verdict, found)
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
    forks = {int(version): choice["fork"] for version, choice in verdict.choices.items()}
    standings = calibration.standings(verdict.edit.workspace, verdict.harness, forks).values()
    on_main = {replay.pk: replay for standing in standings for replay in standing.replays}
    on_main |= {replay.pk: replay for replay in done if replay.side == Replay.Side.OLD}
    versions = GoldenVersion.objects.filter(pk__in=forks).values_list("pk", "golden__name", "exemplary")
    names = {version: name for version, name, _ in versions}
    cases = frozenset(version for version, _, exemplary in versions if not exemplary)
    return rulings.Evidence(done, list(on_main.values()), names, cases)


def _summary(verdict: Verdict, hearings: list[dict[str, object]]) -> str:
    """What stands in when there is no adjudicator to write one."""
    paths = verdict.edit.paths
    changed = (
        "the model" if verdict.edit.solver_id else paths[0] if len(paths) == 1 else plural(len(paths), "file")
    )
    if not hearings:
        return f"The edit changes {changed}. No replay was judged."
    heard = sum(bool(hearing.get("opinions")) for hearing in hearings)
    judged = f"{heard} went to a judge" if heard else "none went to a judge"
    ran = f"Of {plural(len(hearings), 'replay')} on {plural(len(verdict.choices), 'golden')}, {judged}."
    reused = f" They are those of {verdict.reuses.edit}, which this edit repeats." if verdict.reuses else ""
    return f"The edit changes {changed}. {ran}{reused}"
