"""Laying out a run's candidates as a tree, for evolution/lineage.html to draw."""

from collections.abc import Sequence
from dataclasses import dataclass

from evolution.acceptance import Decision
from evolution.models import Generation

_STEP, _MARGIN = 34, 24
_TRUNK, _BRANCH, _LEAF = 36, 68, 100


@dataclass(frozen=True)
class Node:
    x: int
    y: int
    label: str
    kind: str
    """start, promoted, lapsed, kept or dropped."""
    number: int | None = None
    edge: str = ""
    """The path from its parent."""
    is_best: bool = False

    @property
    def sign(self) -> str:
        return {"promoted": "✓", "lapsed": "!", "kept": "→", "dropped": "✕"}.get(self.kind, "")


@dataclass(frozen=True)
class Tree:
    nodes: Sequence[Node]
    width: int
    height: int

    @property
    def has_lapsed(self) -> bool:
        return any(node.kind == "lapsed" for node in self.nodes)


def lay_out(start: str, current: str, best: str, generations: Sequence[Generation]) -> Tree:
    """The current candidate's forebears make the trunk. Below it are those that were once kept, then the rest."""
    made = [generation for generation in generations if generation.tag]
    parents = {each.step.candidate: each.step.parent for each in reversed(made) if each.step.candidate != start}
    trunk = {current}
    while (current := parents.get(current, start)) not in trunk:
        trunk.add(current)
    # A new metric voids every score, so a promotion stands only if it was won, or won again, under the newest.
    epoch = max((each.step.epoch for each in generations), default=0)
    promotions = {
        each.step.candidate: "promoted" if each.step.epoch == epoch else "lapsed"
        for each in generations
        if each.step.decision == Decision.PROMOTE
    }
    nodes = [Node(_MARGIN, _TRUNK, "start", "start", is_best=best == start)]
    places = {start: nodes[0]}
    for generation in made:
        step, x = generation.step, _MARGIN + _STEP * len(nodes)
        was_kept = step.finish.kept if step.finish else step.decision != Decision.DROP
        y = _LEAF if not was_kept else _TRUNK if step.candidate in trunk else _BRANCH
        kind = "dropped" if not was_kept else promotions.get(step.candidate, "kept")
        parent = places.get(step.parent, nodes[0])
        edge = f"M{parent.x} {parent.y}H{x - _STEP}C{x - 10} {parent.y} {x - _STEP + 10} {y} {x} {y}"
        nodes.append(Node(x, y, str(generation.tag), kind, step.number, edge, was_kept and step.candidate == best))
        places.setdefault(step.candidate, nodes[-1])
    return Tree(nodes, 2 * _MARGIN + _STEP * (len(nodes) - 1), max(node.y for node in nodes) + 30)
