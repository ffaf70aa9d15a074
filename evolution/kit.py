"""What a scorer works with: a setting at preflight, and a kit for each rollout."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from django.db.models import Count, Sum

from evolution import checkouts, guarding
from evolution.scorers.orders import Order, Outcome
from evolution.task import Task
from judging import policy, replaying
from judging.models import Replay
from metrics import findings, grading, trace_outputs
from metrics.digests import digest_of
from metrics.kit import Kit as OpKit
from metrics.models import MetricVersion
from metrics.outputs import Output
from runtime import jobs, judge_calls, llm, roles
from runtime.chat import ChatRequest, Message, Reply, ToolSpec
from runtime.models import ModelRole
from runtime.sandbox import SandboxError
from runtime.sandboxing import find_sandbox
from skills import snapshots
from skills.contents import Contents
from skills.files import Files
from skills.models import Snapshot
from traces import conversation, goldens, privacy, rollouts
from traces.agents import task as agents
from traces.folders.staging import BARE, Scene
from traces.models import GoldenVersion, Rollout
from traces.shell.calls import Command
from traces.shell.launchers import is_shimmed
from workspaces.errors import Invalid, PawlError
from workspaces.models import Workspace

_NO_METRIC = "The metric scorer needs an evolved metric. Evolve one with `pawl metric evolve`, or under Metrics."


@dataclass(frozen=True)
class Setting:
    workspace: Workspace
    main: Contents
    metric: MetricVersion | None = None

    def may_evolve(self, path: str) -> bool:
        return guarding.evolvable(self.main.files, self.main.manifest)(path)

    def golden_versions(self) -> set[int]:
        return set(goldens.current_versions(self.workspace).values_list("pk", flat=True))

    def metric_digest(self) -> str:
        """Raises Invalid unless there is a metric, with all that its ops need."""
        if self.metric is None:
            raise Invalid(_NO_METRIC)
        specs = {name: op.spec for name, op in self.metric.ops.items()}
        judge = self.require_judge() if any(spec.method == "judge" for spec in specs.values()) else None
        if any(spec.method == "execution" for spec in specs.values()):
            self.require_sandbox()
        ops = {name: spec.model_dump(mode="json") for name, spec in specs.items()}
        return digest_of([self.metric.metric.pack, self.metric.text, self.metric.guidance, ops, judge])

    def require_judge(self) -> list[str]:
        """All that decides which model it is."""
        if judge := roles.setting_for(self.workspace, ModelRole.CHECK):
            return judge.identity
        raise Invalid("This scorer needs a judge. Set a model for the check role under Settings, or set PAWL_MODEL.")

    def require_sandbox(self) -> None:
        try:
            find_sandbox()
        except SandboxError as error:
            raise Invalid(f"This scorer runs code, and needs the sandbox. {error}") from None

    def op_kit(self) -> closing[OpKit]:
        """For running programs, and queries on main's databases."""
        return closing(findings.kit_of(self.workspace, self.main, ()))


@dataclass(eq=False)
class Kit:
    """Serves one rollout of the candidate `snapshot`, under main's manifest."""

    context: jobs.Context
    main: Contents
    snapshot: Snapshot
    metric: MetricVersion | None = None
    performance: rollouts.Performance | None = field(default=None, init=False)
    """What the agent did, masked, if it ran. It is here after a crash or a fault too."""

    @property
    def workspace(self) -> Workspace:
        return self.context.job.workspace

    @property
    def files(self) -> Files:
        """The candidate's."""
        return snapshots.load(self.snapshot).files

    @property
    def has_folder(self) -> bool:
        """Whether the agent can work on files."""
        return self.main.manifest.agent.shell or not self.main.manifest.agent.is_builtin

    @property
    def answer(self) -> str:
        return conversation.answer(self.performance.messages) if self.performance else ""

    @property
    def transcript(self) -> str:
        """The agent's messages as JSON, as the trace pack reads them."""
        return trace_outputs.output_from("", self.performance.messages if self.performance else [], "trace").output

    def solve(self, task: Task) -> str:
        """The agent's answer. Raises AgentFailed for its own crash, and PawlError for anyone else's fault."""
        self._perform(task, self.snapshot, BARE)
        return self.answer

    def solve_in_folder(self, task: Task, start: Files, withheld: Collection[str]) -> dict[str, bytes]:
        """The files that the agent wrote in a folder that began as `start`. It sees no `withheld` workspace file."""
        shown = snapshots.store(
            self.workspace, {path: file for path, file in self.files.items() if path not in withheld}
        )
        done = self._perform(task, shown, checkouts.scene_of(self.workspace, start))
        return checkouts.written(self.workspace, done.work)

    def run(self, order: Order) -> Outcome:
        """Run a program in the sandbox. Raises PawlError for a fault."""
        outcome = checkouts.run(self.context, order)
        if outcome.messages:
            masker = privacy.masker_of(self.workspace)
            messages = privacy.masked_messages(masker, outcome.messages)
            self.performance = rollouts.Performance(self.snapshot, [], masker, messages, simulated=outcome.simulated)
        return outcome

    def judge(self, request: ChatRequest) -> Reply:
        """The check model's reply, whose `data` meets the request's schema. Raises PawlError if there is none."""
        return judge_calls.ask(llm.Model(self.context, ModelRole.CHECK), request)

    def masked(self, value: Any) -> Any:
        """JSON, as it may be stored."""
        return privacy.masker_of(self.workspace).value(value)

    @contextmanager
    def op_kit(self) -> Iterator[OpKit]:
        with Setting(self.workspace, self.main).op_kit() as kit:
            kit.check = self.context.check
            yield kit

    def replay(self, golden_version_id: int) -> tuple[str, str]:
        """The gate's outcome (pass, fail or uncertain) and its cause. A crash fails, and a fault raises PawlError."""
        versions = GoldenVersion.objects.select_related("trace__footprint__start", "golden__trace")
        version = versions.filter(golden__workspace=self.workspace, pk=golden_version_id).first()
        if version is None:
            raise PawlError(f"The golden's version {golden_version_id} no longer exists.")
        replay = Replay(version=version, snapshot=self.snapshot, fork=0)
        play_user = policy.setting_of(self.workspace).play_user
        self.performance, _ = replaying.perform(self.context, replay, self.main, play_user)
        if replay.outcome == Replay.Outcome.FAULT:
            raise PawlError(replay.cause)
        return Replay.Outcome(replay.outcome).value, replay.cause

    def examine(self, output: Output) -> tuple[str, list[str]]:
        """The metric's verdict (pass, fail or abstain) and the reasons for it."""
        if self.metric is None:
            raise PawlError(_NO_METRIC)
        [graded] = grading.grade(self.context, self.metric, [output], self.main)
        return graded.verdict, graded.reasons or [finding.reason for finding in graded.findings.values()]

    def _perform(self, task: Task, snapshot: Snapshot, scene: Scene) -> rollouts.Performance:
        state = goldens.current_versions(self.workspace).aggregate(count=Count("pk"), total=Sum("pk"))
        calls, tools = _known(self.workspace, self.workspace.key, *state.values()) if state["count"] else ([], [])
        asked = agents.Task([Message("user", task.input)], list(filter(self._can_serve, calls)), tools=tools)
        done = self.performance = rollouts.perform(self.context, snapshot, self.main.manifest, asked, scene=scene)
        masker = privacy.masker_of(self.workspace).recalling([task.input, task.target])
        done.snapshot, done.messages = self.snapshot, privacy.masked_messages(masker, done.messages)
        if done.ending == Rollout.Ending.CRASHED:
            raise agents.AgentFailed(done.cause)
        if done.ending == Rollout.Ending.FAULT:
            raise PawlError(done.cause)
        return done

    def _can_serve(self, call: conversation.Call) -> bool:
        """One golden's command that this agent cannot run must not fault every task."""
        command = Command.of(call.tool, call.arguments)
        return not command or (self.has_folder and is_shimmed(command.argv, self.main.manifest.shims))


@lru_cache(maxsize=4)
def _known(workspace: Workspace, *_: object) -> tuple[list[conversation.Call], list[ToolSpec]]:
    """What the goldens recorded. It is read again only when the other arguments change, as they do with the goldens."""
    return goldens.known_calls(workspace), goldens.known_tools(workspace)
