"""Puts a program to a task's tests, and to its reference solution's results on a list of inputs."""

from __future__ import annotations

import ast
import builtins
import copy
import functools
import itertools
import json
import math
import signal
import sys
import time
import traceback
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any

INPUT_SECONDS = 0.25  # An input on which the reference takes longer is left out.
_SELF_EXPLAINING = (NameError, ImportError, RecursionError)
"""Another error's message may quote a test's values."""


class Slow(BaseException):
    pass


class EqualsAnything(BaseException):
    pass


def run(order: str) -> str:
    """JSON with the order's `seal`, which a program that ends early or writes a report of its own lacks."""
    job = json.loads(order)
    seal, encode = job.pop("seal"), json.JSONEncoder().encode
    return encode({"seal": seal, **_outcome(job)})


def _outcome(job: dict[str, Any]) -> dict[str, Any]:
    entry, tests = job["entry_point"], ast.parse(job["tests"])
    cases = _cases(job, tests) if job["inputs"] else []
    if not (cases or tests.body):
        return {"broken": "its reference solution gives no result on any input"}
    same, loaded = _comparison(tests, entry, job["tolerance"]), False
    try:
        names = _load(job)
        loaded = True
        if entry and not callable(names.get(entry)):
            return {"failure": f"does not define {entry}"}
        function: Any = names.get(entry)
        _test(tests, names, entry)
        if not all(same(function(*arguments), expected) for arguments, expected in cases):
            raise AssertionError
    except EqualsAnything:
        return {"failure": "returns an object that equals anything"}
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == "<candidate>"]
        if not lines:
            kind = "" if isinstance(error, AssertionError) else f", which raises {type(error).__name__}"
            return {"failure": f"fails a hidden test{kind}"}
        said = f" ({str(error)[:200]})" if not loaded or isinstance(error, _SELF_EXPLAINING) else ""
        return {"failure": f"raises {type(error).__name__}{said}", "line": lines[-1]}
    return {"failure": ""}


def _load(job: dict[str, Any]) -> dict[str, Any]:
    """The names that the tests start with: the program's, but for builtins and the helpers in the task's stub."""
    entry, stub = job["entry_point"], {"__name__": "solution"}
    with suppress(Exception):
        exec(job["prompt"], stub)
    program = sys.modules["candidate"] = types.ModuleType("candidate")
    exec(compile(job["program"], "<candidate>", "exec", dont_inherit=True), vars(program))
    names = {name: _guarded(value) for name, value in vars(program).items() if not name.startswith("__")}
    if entry:
        names = {name: value for name, value in names.items() if name == entry or not hasattr(builtins, name)}
        names.update({name: value for name, value in stub.items() if name != entry})
    solution = sys.modules["solution"] = types.ModuleType("solution")
    vars(solution).update(names)
    return {"math": math, **names, "__name__": "tests"}  # Published tests use math without importing it.


def _guarded(function: Any) -> Any:
    if not isinstance(function, types.FunctionType) or function.__module__ != "candidate":
        return function

    @functools.wraps(function)
    def guarded(*arguments: Any, **named: Any) -> Any:
        waiting = [result := function(*arguments, **named)]
        for value in itertools.islice(waiting, 200):
            if type(value) in (list, tuple, dict):
                waiting += itertools.islice(value.values() if isinstance(value, dict) else value, 20)
                continue
            with suppress(Exception):
                if (value == object()) is True:
                    raise EqualsAnything
        return result

    return guarded


def _test(tests: ast.Module, names: dict[str, Any], entry: str) -> None:
    function = names.get(entry)
    exec(compile(tests, "<tests>", "exec", dont_inherit=True), names)
    for node in tests.body:
        if isinstance(node, ast.FunctionDef) and node.name == "check" and function and len(node.args.args) == 1:
            names["check"](function)
        elif isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            names[node.name]()
        elif isinstance(node, ast.ClassDef):
            _test_class(names[node.name])


def _test_class(kind: type) -> None:
    unittest = sys.modules.get("unittest")
    if unittest and issubclass(kind, unittest.TestCase):
        result = unittest.defaultTestLoader.loadTestsFromTestCase(kind).run(unittest.TestResult())
        if not result.wasSuccessful() or len(result.skipped) == result.testsRun > 0:
            raise AssertionError
    elif kind.__name__.startswith("Test"):
        for name in dir(kind):
            if name.startswith("test"):
                getattr(kind(), name)()


def _cases(job: dict[str, Any], tests: ast.Module) -> list[tuple[list[Any], Any]]:
    """Each input with the reference's result, found before the program has had a chance to meddle."""
    names: dict[str, Any] = {"__name__": "reference"}
    try:
        exec(job["reference"], names)
    except Exception:
        return []
    cases = []
    example = _example(tests, job["entry_point"])
    signal.signal(signal.SIGVTALRM, _stop)
    last_start = time.process_time() + job["reference_seconds"]
    for given in job["inputs"]:
        if time.process_time() > last_start:
            break
        with suppress(Exception, Slow):
            arguments = [_shaped(value, example[at] if at < len(example) else None) for at, value in enumerate(given)]
            cases.append((arguments, _briefly(names[job["entry_point"]], copy.deepcopy(arguments))))
    return cases


def _briefly(function: Callable[..., Any], arguments: list[Any]) -> Any:
    signal.setitimer(signal.ITIMER_VIRTUAL, INPUT_SECONDS)
    try:
        return function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _stop(*_: object) -> None:
    raise Slow


def _calls(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == name


def _example(tests: ast.Module, entry: str) -> list[Any]:
    for node in ast.walk(tests):
        if isinstance(node, ast.Call) and _calls(node, entry):
            with suppress(ValueError, TypeError):
                return [ast.literal_eval(argument) for argument in node.args]
    return []


def _shaped(value: Any, like: Any) -> Any:
    """JSON has no tuples or sets, so a call in the tests shows where they belong."""
    if isinstance(value, dict) and isinstance(like, dict) and like:
        return {key: _shaped(item, next(iter(like.values()))) for key, item in value.items()}
    if isinstance(value, list) and isinstance(like, (list, tuple, set)):
        inner = next((each for each in like if isinstance(each, (list, tuple, set, dict))), None)
        return type(like)(_shaped(item, inner) for item in value)
    return value


def _comparison(tests: ast.Module, entry: str, tolerance: float) -> Callable[[Any, Any], bool]:
    """Results are compared as the tests compare them: as sets, as true or false, or else by value."""
    for node in ast.walk(tests):
        if any(_calls(child, entry) for child in ast.iter_child_nodes(node)):
            if _calls(node, "set") or _calls(node, "sorted"):
                return lambda got, expected: set(map(repr, got)) == set(map(repr, expected))
            if isinstance(node, (ast.Assert, ast.UnaryOp)):
                return lambda got, expected: bool(got) == bool(expected)
    return functools.partial(_equal, tolerance)


def _equal(tolerance: float, got: Any, expected: Any) -> bool:
    if got == expected:
        return True
    if isinstance(got, (list, tuple)) and isinstance(expected, (list, tuple)):
        return len(got) == len(expected) and all(map(functools.partial(_equal, tolerance), got, expected))
    if isinstance(got, (int, float)) and isinstance(expected, float):
        both_nan = math.isnan(got) and math.isnan(expected)
        return both_nan or math.isclose(got, expected, rel_tol=1e-7, abs_tol=tolerance or 1e-6)
    return False
