"""What a scorer works with: a setting at preflight, and a kit for each rollout."""

from dataclasses import dataclass, field
from functools import lru_cache

from django.db.models import Count, Sum

from evolution.task import Task
from judging import policy, replays
from judging.models import Replay
from metrics import examples, grading
from metrics.digests import digest_of
from metrics.models import MetricVersion
from metrics.outputs import Output
from runtime import jobs, roles
from runtime.chat import Message, ToolSpec
from runtime.models import ModelRole
from runtime.sandbox import SandboxError
from runtime.sandboxing import find_sandbox
from skills.contents import Contents
from skills.models import Snapshot
from traces import conversation, goldens, privacy, rollouts
from traces.agents import task as agents
from traces.folders.staging import BARE, Scene
from traces.models import GoldenVersion, Rollout
from workspaces.errors import Invalid, PawlError
from workspaces.models import Workspace

_NO_METRIC = "The metric scorer needs an evolved metric. Evolve one with `pawl metric evolve`, or under Metrics."


@dataclass(frozen=True)
class Setting:
    workspace: Workspace
    main: Contents
    metric: MetricVersion | None = None

    def golden_versions(self) -> set[int]:
        return set(goldens.current_versions(self.workspace).values_list("pk", flat=True))

    def metric_digest(self) -> str:
        """Raises Invalid unless there is a metric, with all that its ops need."""
        if self.metric is None:
            raise Invalid(_NO_METRIC)
        specs = {name: op.spec for name, op in self.metric.ops.items()}
        if any(spec.method == "judge" for spec in specs.values()):
            self.require_model(ModelRole.CHECK)
        if any(spec.method == "execution" for spec in specs.values()):
            self.require_sandbox()
        ops = {name: spec.model_dump(mode="json") for name, spec in specs.items()}
        return digest_of([self.metric.metric.pack, self.metric.text, self.metric.guidance, ops])

    def require_model(self, role: str) -> None:
        if roles.setting_for(self.workspace, role) is None:
            raise Invalid(f"This scorer needs a judge. Set a model for the {role} role in Settings, or set PAWL_MODEL.")

    def require_sandbox(self) -> None:
        try:
            find_sandbox()
        except SandboxError as error:
            raise Invalid(f"This scorer runs code, and needs the sandbox. {error}") from None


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
    def answer(self) -> str:
        return conversation.answer(self.performance.messages) if self.performance else ""

    @property
    def transcript(self) -> str:
        """The agent's messages as JSON, as the trace pack reads them."""
        return examples.output_from("", self.performance.messages if self.performance else [], "trace").output

    def solve(self, task: Task) -> str:
        """The agent's answer. Raises AgentFailed for its own crash, and PawlError for anyone else's fault."""
        self._perform(task, self.snapshot, BARE)
        return self.answer

    def replay(self, golden_version_id: int) -> tuple[str, str]:
        """The gate's outcome (pass, fail or uncertain) and its cause. A crash fails, and a fault raises PawlError."""
        versions = GoldenVersion.objects.select_related("trace__footprint__start", "golden__trace")
        version = versions.filter(golden__workspace=self.workspace, pk=golden_version_id).first()
        if version is None:
            raise PawlError(f"The golden's version {golden_version_id} no longer exists.")
        replay = Replay(version=version, snapshot=self.snapshot, fork=0)
        play_user = policy.setting_of(self.workspace).play_user
        self.performance, _ = replays.perform(self.context, replay, self.main, play_user)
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
        asked = agents.Task([Message("user", task.input)], calls, tools=tools)
        done = self.performance = rollouts.perform(self.context, snapshot, self.main.manifest, asked, scene=scene)
        masker = privacy.masker_of(self.workspace).recalling([task.input, task.target])
        done.snapshot, done.messages = self.snapshot, privacy.masked_messages(masker, done.messages)
        if done.ending == Rollout.Ending.CRASHED:
            raise agents.AgentFailed(done.cause)
        if done.ending == Rollout.Ending.FAULT:
            raise PawlError(done.cause)
        return done


@lru_cache(maxsize=4)
def _known(workspace: Workspace, *_: object) -> tuple[list[conversation.Call], list[ToolSpec]]:
    """What the goldens recorded. It is read again only when the other arguments change, as they do with the goldens."""
    return goldens.known_calls(workspace), goldens.known_tools(workspace)
