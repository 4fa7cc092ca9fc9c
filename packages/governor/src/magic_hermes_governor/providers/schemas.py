"""Tool schemas in the part of JSON Schema that every provider reads."""

from __future__ import annotations

from typing import Any

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


def portable_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """The same schema with `enum` for `const` and `anyOf` for `oneOf`: Gemini knows neither."""
    portable = dict(schema)
    if "properties" in schema:
        fields = schema["properties"]
        portable["properties"] = {name: _inner(fields[name]) for name in fields}
    if "items" in schema:
        portable["items"] = _inner(schema["items"])
    if "const" in portable:
        value = portable.pop("const")
        portable["enum"] = [value]
        portable.setdefault("type", _TYPES.get(type(value), "null"))
    if choices := portable.pop("anyOf", None) or portable.pop("oneOf", None):
        portable = _either([_inner(choice) for choice in choices]) | portable
    return portable


def _inner(schema: Any) -> Any:
    return portable_schema(schema) if isinstance(schema, dict) else schema


def _either(choices: list[Any]) -> dict[str, Any]:
    are_values = all(isinstance(c, dict) and c.keys() == {"type", "enum"} for c in choices)
    if not are_values or any(choice["type"] != choices[0]["type"] for choice in choices):
        return {"anyOf": choices}
    return {"type": choices[0]["type"], "enum": [value for c in choices for value in c["enum"]]}
