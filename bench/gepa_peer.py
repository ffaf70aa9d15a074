"""The `gepa` package on the tasks of bench/topics.py, with its own defaults. It runs in an environment of its own."""

import json
import sys
from typing import Any

import gepa
from gepa.core.adapter import EvaluationBatch

from bench.topics import START, Problem, Subject


class Adapter:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def evaluate(self, batch: list[Problem], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        scores = [self.subject.roll_out(candidate["skill"], problem) for problem in batch]
        return EvaluationBatch(outputs=scores, scores=scores, trajectories=batch if capture_traces else None)

    def make_reflective_dataset(self, candidate: dict[str, str], batch: Any, components: list[str]) -> Any:
        pairs = zip(batch.trajectories, batch.scores, strict=True)
        return {"skill": [{"id": problem.id, "topic": problem.topic, "score": score} for problem, score in pairs]}

    def propose_new_texts(self, candidate: dict[str, str], dataset: Any, components: list[str]) -> dict[str, str]:
        failed = [Problem(row["id"], row["topic"]) for row in dataset["skill"] if row["score"] < 1]
        return {"skill": self.subject.propose(candidate["skill"], failed)}


class Quiet:
    def log(self, message: str) -> None:
        pass


def optimise(seed: int, budget: int) -> dict[str, float]:
    subject = Subject(seed)
    result = gepa.optimize(
        seed_candidate={"skill": START},
        trainset=subject.splits["train"],
        valset=subject.splits["dev"],
        adapter=Adapter(subject),
        max_metric_calls=budget,
        seed=seed,
        logger=Quiet(),
    )
    score = subject.true_score(result.best_candidate["skill"])
    return {"score": score, "rollouts": subject.rollouts, "proposals": subject.proposals}


if __name__ == "__main__":
    print(json.dumps([optimise(seed, budget) for seed, budget in json.load(sys.stdin)]))
