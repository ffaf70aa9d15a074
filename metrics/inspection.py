"""What the inspector shows of an op, and of one output. Locked examples are never shown, so they steer nobody."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from metrics import surveys
from metrics.columns import answer_at, unpack
from metrics.expression import Expression, Weighted
from metrics.expression import Op as Leaf
from metrics.findings import Cache, kit_of
from metrics.models import Example, Metric, MetricVersion, Op, OpVersion
from metrics.notation import heading
from metrics.ops import Answer, Finding
from skills.repositories import contents_of
from workspaces.errors import NotFound
from workspaces.text import storable

_OVERLAPS = 5
_NAMED = 30


@dataclass(frozen=True)
class Tally:
    """Among the unlocked examples."""

    examined: int
    fired: int
    abstained: int
    flagged: int
    caught: int
    """Labelled failures on which it fires."""
    alarms: int
    """Labelled passes on which it fires."""
    failures: int
    seconds: float
    """For each output. Ops share executions, and the first to need one pays for it."""
    overlaps: list[tuple[str, float]]
    """Other ops, each with the share of this one's firings on which it fires too."""

    @property
    def precision(self) -> float | None:
        return self.caught / (self.caught + self.alarms) if self.caught + self.alarms else None


@dataclass(frozen=True)
class Node:
    """An expression as a tree. With an output to go by, each node has its answer."""

    text: str
    op: str = ""
    weight: int | None = None
    answer: Answer | None = None
    finding: Finding | None = None
    children: Sequence["Node"] = ()


def op_named(metric: Metric, name: str) -> Op:
    if op := metric.ops.filter(name=storable(name)).first():
        return op
    names = ", ".join(metric.ops.order_by("pk").values_list("name", flat=True)[:_NAMED])
    raise NotFound(f"Metric {metric.pk} has no op named {name!r}. It has {names}.")


def tallies(metric: Metric) -> dict[Op, Tally]:
    unlocked = failing = passing = 0
    for position, label in metric.examples.filter(locked=False).values_list("position", "label__passing"):
        unlocked |= 1 << position
        failing |= (label is not None and label < 0.5) << position
        passing |= (label is not None and label > 0.5) << position
    ops = list(metric.ops.prefetch_related("versions").order_by("pk"))

    def tally(op: Op) -> Tally:
        own = op.version
        seen, fired = own.seen & unlocked, own.fired & unlocked
        shared = [(other.name, (fired & other.version.fired).bit_count()) for other in ops if other != op]
        shared.sort(key=lambda pair: -pair[1])
        return Tally(
            examined=seen.bit_count(),
            fired=fired.bit_count(),
            abstained=(seen & ~own.fired & ~own.clean).bit_count(),
            flagged=(own.flagged & unlocked).bit_count(),
            caught=(fired & failing).bit_count(),
            alarms=(fired & passing).bit_count(),
            failures=failing.bit_count(),
            seconds=own.seconds / max(own.seen.bit_count(), 1),
            overlaps=[(name, count / fired.bit_count()) for name, count in shared[:_OVERLAPS] if count],
        )

    return {op: tally(op) for op in ops}


def firings(op: Op, count: int, *, flagged: bool = False) -> list[tuple[Example, Finding | None]]:
    """Some examples on which it fires, or on which it broke, the labelled ones first."""
    bits = op.version.flagged if flagged else op.version.fired
    hit = set(unpack(bits, bits.bit_length()).nonzero()[0].tolist())
    unlocked = op.metric.examples.filter(locked=False).values_list("position", "label")
    chosen = [position for _, position in sorted((label is None, at) for at, label in unlocked if at in hit)[:count]]
    examples = op.metric.examples.filter(position__in=chosen).select_related("label")
    found = _findings(op.metric, [op.version], list(examples))[op.version]
    return [(example, found.get(example.key)) for example in sorted(examples, key=lambda e: chosen.index(e.position))]


def tree(version: MetricVersion, example: Example | None = None) -> list[Node]:
    """The root check, and then the expression."""
    found = _findings(version.metric, list(version.ops.values()), [example], version.guidance) if example else {}
    columns = {name: op.column for name, op in version.ops.items()}

    def node(expression: Expression, weight: int | None = None) -> Node:
        answer = answer_at(expression.over(columns), example.position) if example else None
        if isinstance(expression, Leaf):
            op = version.ops[expression.name]
            return Node(str(op.spec), expression.name, weight, answer, found[op].get(example.key) if example else None)
        weights = expression.weights if isinstance(expression, Weighted) else [None] * len(expression.children)
        return Node(heading(expression), "", weight, answer, None, list(map(node, expression.children, weights)))

    return [node(Leaf(version.root)), node(version.expression)]


def _findings(
    metric: Metric, ops: Sequence[OpVersion], examples: Sequence[Example], guidance: Sequence[str] | None = None
) -> Mapping[OpVersion, Mapping[str, Finding]]:
    """From the cache, which lacks them if a database has changed since they were found."""
    if guidance is None:
        guidance = surveys.guidance_in_use(metric)
    families = metric.examples.filter(task__in={example.task for example in examples})
    kit = kit_of(metric.workspace, contents_of(metric.workspace), guidance)
    cache, keys = Cache(metric.workspace, [example.output for example in families], kit), [e.key for e in examples]
    return {op: {key: found.finding for key, found in cache.read(cache.keys(op.spec, keys)).items()} for op in ops}
