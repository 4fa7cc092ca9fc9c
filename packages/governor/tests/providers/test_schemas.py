from agent.gemini_schema import sanitize_gemini_schema

from magic_hermes_governor.providers import portable_schema


def one_of(*values):
    return {"anyOf": [{"const": value, "type": "string"} for value in values]}


def test_gemini_is_shown_the_values_of_a_union_of_constants():
    fields = {
        "action": {**one_of("write", "list"), "description": "What to do."},
        "sources": {"type": "array", "items": one_of("memory", "message")},
        "const": {"oneOf": [{"const": "all"}, {"type": "number"}]},
    }
    shown = sanitize_gemini_schema(portable_schema({"type": "object", "properties": fields}))
    assert shown["properties"] == {
        "action": {"type": "string", "enum": ["write", "list"], "description": "What to do."},
        "sources": {"type": "array", "items": {"type": "string", "enum": ["memory", "message"]}},
        "const": {"anyOf": [{"type": "string", "enum": ["all"]}, {"type": "number"}]},
    }
