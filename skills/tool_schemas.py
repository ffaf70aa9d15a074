"""A tool's parameters, however a registry writes them, as the JSON Schema that providers expect."""

import json
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError

from workspaces import limits

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")}
_TYPES |= {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_TYPES |= {"list": "array", "dict": "object"}


def is_schema(declared: dict[Any, Any]) -> bool:
    """Tells a JSON Schema from a plain mapping of parameters, one of which may be called `type`."""
    properties = declared.get("properties")
    if isinstance(properties, dict) and not isinstance(properties.get("type"), str):
        return True
    return _type(declared.get("type")) == "object" or "$ref" in declared


def to_schema(declared: object, required: object) -> dict[str, Any]:
    """Raises ValueError, with the reason, for parameters that cannot be sent as JSON."""
    try:
        # YAML can hold what JSON cannot: bytes, sets, NaN, and keys that are not text.
        text = json.dumps([declared, required], allow_nan=False, ensure_ascii=False).encode()
        declared, required = json.loads(text)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    _check_depth(declared)
    names = [required] if isinstance(required, str) else required if isinstance(required, list) else []
    if isinstance(declared, list):
        declared = _by_name(declared)
    if not isinstance(declared, dict):
        raise ValueError("its parameters are neither a mapping nor a list")
    if is_schema(declared):
        schema = {**declared, "type": "object", "properties": declared.get("properties") or {}}
        if not isinstance(schema["properties"], dict):
            raise ValueError("`properties` is not a mapping")
    else:
        flagged = (n for n, value in declared.items() if isinstance(value, dict) and value.get("required") is True)
        names = [*names, *(name for name in flagged if name not in names)]
        schema = {"type": "object", "properties": {n: _parameter(value) for n, value in declared.items()}}
    _spell_types(schema)
    return {**schema, "required": names} if names and "required" not in schema else schema


def schema_flaw(schema: object) -> str | None:
    """Where and why a schema breaks the rules of JSON Schema, if it does."""
    return _flaw(json.dumps(schema))


@lru_cache(maxsize=1024)
def _flaw(text: str) -> str | None:
    # Cached, as the check takes milliseconds a tool and every rollout loads the same tools.
    try:
        Draft202012Validator.check_schema(json.loads(text), format_checker=None)
    except SchemaError as error:
        return f"{'.'.join(map(str, error.path))}: {error.message}"[:300]
    except RecursionError:
        return "it is nested too deeply to check"
    return None


def _by_name(rows: list[Any]) -> dict[str, Any]:
    rows = [{"name": row} if isinstance(row, str) else row for row in rows]
    if not all(isinstance(row, dict) and isinstance(row.get("name"), str) for row in rows):
        raise ValueError("a parameter has no name")
    return {row["name"]: {key: row[key] for key in row if key != "name"} for row in rows}


def _parameter(value: object) -> dict[str, Any]:
    """One parameter's schema, from a mapping, the name of a type, or a description."""
    if isinstance(value, str):
        return {"type" if _type(value) else "description": value}
    if not isinstance(value, dict | None):
        raise ValueError("a parameter is neither a mapping nor text")
    return {key: v for key, v in (value or {}).items() if not (key == "required" and isinstance(v, bool))}


def _type(name: object) -> str | None:
    return _TYPES.get(name.strip().lower()) if isinstance(name, str) else None


def _spell_types(schema: object) -> None:
    """Rewrites Python's `int` and Gemini's `INTEGER` as `integer`, in place."""
    if not isinstance(schema, dict):
        return
    if name := _type(schema.get("type")):
        schema["type"] = name
    properties = schema.get("properties")
    for child in (schema.get("items"), *(properties.values() if isinstance(properties, dict) else ())):
        _spell_types(child)


def _check_depth(value: object, depth: int = 0) -> None:
    if depth > limits.JSON_DEPTH:
        raise ValueError(f"it is nested more than {limits.JSON_DEPTH} levels deep")
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(child, depth + 1)
