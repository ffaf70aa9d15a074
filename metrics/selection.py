"""Scoring candidate expressions, by the paper's rule or against a label model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import comb, log
from typing import Literal

import numpy as np

from metrics import label_model
from metrics.agreement import Truth
from metrics.columns import Column, rooted, signs
from metrics.expression import AllOf, AnyOf, Expression, Not, Op, Vote, Weighted, ops_of, without
from metrics.label_model import Floats
from metrics.ops import Spec

Rule = Literal["label_model", "paper"]

FREE_OPS = 3
OP_PENALTY = 0.001
JUDGE_PENALTY = 0.002
KNOT_PENALTY = 0.002
"""The label model's price for each turn in an expression that a reader must follow."""
DEV_SHARE = 0.05
"""Of the label model's score. The labels have already shaped that model, and ten of them are easy to overfit."""
UNSELECTABLE = float("-inf")
_KNOTS = {AnyOf: 1, AllOf: 2, Vote: 2, Not: 3, Weighted: 4}


@dataclass(frozen=True)
class Table:
    """What the ops say of the train and dev outputs. The locked ones are never in it."""

    specs: Mapping[str, Spec]
    columns: Mapping[str, Column]
    root: Column
    labels: Floats
    """Each output's labelled chance of being a failure. NaN marks the train outputs."""
    blind: Collection[str] = ()
    """The ops that a search found with nothing to go by but these labels."""

    @cached_property
    def answers(self) -> np.ndarray:
        return np.column_stack([signs(self.columns[name], len(self.labels)) for name in self.specs])

    @cached_property
    def dev(self) -> Truth:
        return Truth(self.labels)

    @cached_property
    def fit(self) -> label_model.Fit:
        proves = np.array([spec.proves for spec in self.specs.values()])
        credit = np.array([np.clip(self.surprise(name), -1, 3) if name in self.blind else 1.0 for name in self.specs])
        return label_model.fit(self.answers, self.labels, proves, credit)

    def surprise(self, name: str) -> float:
        """Above zero if an op fits the labels better than the luckiest of a search's tries would (a Fisher test)."""
        fired, failed, passed = signs(self.columns[name], len(self.labels)) > 0, self.labels > 0.5, self.labels < 0.5
        fails, passes, hits, firings = (
            int(n.sum()) for n in (failed, passed, fired & failed, fired & (failed | passed))
        )
        as_good = sum(comb(fails, more) * comb(passes, firings - more) for more in range(hits, firings + 1))
        return log(comb(fails + passes, firings)) - log(as_good * self.specs[name].search_tries)

    def is_refuted(self, name: str) -> bool:
        return bool((signs(self.columns[name], len(self.labels))[self.labels < 0.5] > 0).any())

    def graded(self, expression: Expression | None) -> Column:
        return rooted(self.root, expression.over(self.columns) if expression else (0, 0))

    def on_dev(self, expression: Expression | None) -> float:
        """The paper's A_dev, in which a missed failure costs twice what a false alarm does."""
        caught, passed = self.dev.recalls(self.graded(expression))
        return (2 * caught + passed) / 3

    def dev_marginal(self, expression: Expression, name: str) -> float:
        having, lacking = _either_way(expression, name)
        return self.on_dev(having) - self.on_dev(lacking)


class Scorer:
    def __init__(
        self, table: Table, rule: Rule, incumbent: Expression, *, exponent: float = 1.0, guarded: bool = True
    ) -> None:
        self.table, self.rule = table, rule
        self._exponent, self._guarded = exponent, guarded
        self._judges: Collection[str] = {name for name, spec in table.specs.items() if spec.method == "judge"}
        self.failing = table.fit.failing if rule == "label_model" else _consensus(table, incumbent)
        """What the pool believes of each output."""
        self._believed = Truth(self.failing)

    def __call__(self, expression: Expression) -> float:
        table = self.table
        fired, clean = column = rooted(table.root, expression.over(table.columns))
        if self._guarded and not (fired and clean and (fired | clean) & table.dev.known):
            return UNSELECTABLE
        caught, passed = table.dev.recalls(column)
        if self.rule == "paper":
            score = (2 * caught + passed) / 3 * self._believed.accuracy(column) ** self._exponent
        else:
            score = DEV_SHARE * (caught + passed) / 2 + (1 - DEV_SHARE) * self._believed.balanced(column)
        return score - self._penalty(expression)

    def _penalty(self, expression: Expression) -> float:
        nodes, ops, judges, knots = [expression], 0, 0, 0
        for node in nodes:
            if type(node) is Op:
                ops += 1
                judges += node.name in self._judges
            else:
                nodes += node.children
                knots += _KNOTS[type(node)]
        paper = OP_PENALTY * max(ops - FREE_OPS, 0) + JUDGE_PENALTY * judges
        return paper if self.rule == "paper" else paper / 2 + KNOT_PENALTY * knots

    def marginal(self, expression: Expression, name: str) -> float:
        """The agreement that this rule would lose without an op or, for one outside the expression, gain with it."""
        if self.rule == "paper":
            return self.table.dev_marginal(expression, name)
        having, lacking = _either_way(expression, name)
        return self._believed.balanced(self.table.graded(having)) - self._believed.balanced(self.table.graded(lacking))


def _either_way(expression: Expression, name: str) -> tuple[Expression, Expression | None]:
    """The expression with an op, and without it."""
    if name in ops_of(expression):
        return expression, without(expression, name)
    return AnyOf((expression, Op(name))), expression


def _consensus(table: Table, incumbent: Expression) -> Floats:
    """The pool's vote on the train outputs, in which an op that helps on dev counts for more."""
    weights = [1 + 10 * max(0.0, table.dev_marginal(incumbent, name)) for name in table.specs]
    votes = table.answers @ np.array(weights)
    return np.where(np.isnan(table.labels) & (votes != 0), votes > 0, np.nan)
