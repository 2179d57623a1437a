"""JSON Schemas, which never reach for the network."""

import re
from collections.abc import Callable
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from driftd.checks.written import quoted, unknown

Gap = Callable[[Any], str | None]  # says how a value falls short, if it does

_ASSERTIONS = frozenset(
    """$ref $dynamicRef $recursiveRef additionalItems additionalProperties allOf anyOf const contains dependencies
    dependentRequired dependentSchemas else enum exclusiveMaximum exclusiveMinimum format if items maxContains maxItems
    maxLength maxProperties maximum minContains minItems minLength minProperties minimum multipleOf not oneOf pattern
    patternProperties prefixItems properties propertyNames required then type unevaluatedItems unevaluatedProperties
    uniqueItems""".split()  # noqa: SIM905
)
_KEYWORDS = _ASSERTIONS | {"$schema", "$id", "$defs", "$comment", "definitions", "title", "description", "examples"}
_CAN_RUN_AWAY = re.compile(r"""['"](?:pattern|patternProperties|uniqueItems|\$\w*[rR]ef|unevaluated\w+)['"]""")


def looks_like_schema(value: object) -> bool:
    """Whether a mapping is unmistakably a JSON Schema, rather than a subset of the expected JSON."""
    if not isinstance(value, dict):
        return False
    return "$schema" in value or (
        value.keys() <= _KEYWORDS
        and (
            value.get("type") in ("object", "array")
            or isinstance(value.get("required"), list)
            or any(isinstance(value.get(key), list) for key in ("allOf", "anyOf", "oneOf"))
            or "$ref" in value
            or _holds_schemas(value.get("properties"))
        )
    )


def _holds_schemas(properties: object) -> bool:
    parts = list(properties.values()) if isinstance(properties, dict) else []
    return bool(parts) and all(isinstance(part, dict) and part.keys() <= _KEYWORDS for part in parts)


def can_run_away(schema: object) -> bool:
    """Whether validation may take far longer than the size of the value suggests."""
    return bool(_CAN_RUN_AWAY.search(repr(schema)))


def compile_schema(schema: Any) -> Gap:
    import jsonschema
    from referencing import Registry

    if not isinstance(schema, dict):
        raise ValueError(f"`schema` must be a mapping, not {quoted(schema)}")
    if not schema.keys() & _ASSERTIONS:
        raise ValueError("the schema demands nothing; to expect certain keys and values, write them under `value`")
    draft = _draft_of(schema)
    _check_parts(schema, draft)
    formats = jsonschema.FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    formats.checks("date-time", ValueError)(_is_date_time)
    validator = draft(schema, registry=Registry(), format_checker=formats)
    about_keys = "type" not in schema and bool(schema.keys() & {"properties", "required"})

    def gap(value: Any) -> str | None:
        # Most keywords ignore a value of another type, so any list would meet a schema that only names keys.
        if about_keys and not isinstance(value, dict):
            return f"{quoted(value)} is not an object"
        error = next(validator.iter_errors(value), None)
        return error and f"{error.json_path}: {error.message}"

    return gap


def _draft_of(schema: dict[str, Any]) -> Any:
    """The draft that the schema names, or else the newest under which it is valid."""
    from jsonschema import Draft7Validator, Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    errors = []
    for default in (Draft202012Validator, Draft7Validator):
        draft = validator_for(schema, default) if isinstance(schema.get("$schema"), str) else default
        try:
            draft.check_schema(schema)
        except SchemaError as error:
            errors.append(error)
        else:
            return draft
    raise ValueError(f"bad schema at {errors[0].json_path}: {errors[0].message}")


def _check_parts(schema: dict[str, Any], draft: Any) -> None:
    """Refuses references that lead nowhere, and misspelt keywords, which a validator would silently ignore."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import specification_with

    root = specification_with(draft.ID_OF(draft.META_SCHEMA)).create_resource(schema)
    pending = [(root, Registry().resolver_with_root(root))]
    while pending:
        part, resolver = pending.pop()
        if not isinstance(part.contents, dict):
            continue
        for key in part.contents.keys() - _KEYWORDS:
            if key != "id" and key != "example" and get_close_matches(key, _ASSERTIONS, n=1, cutoff=0.85):
                raise unknown("schema keyword", key, _ASSERTIONS)
        for key in part.contents.keys() & {"$ref", "$dynamicRef"}:
            try:
                resolver.lookup(part.contents[key])
            except Unresolvable:
                target = quoted(part.contents[key])
                raise ValueError(
                    f"{key} {target} is not inside the schema; other documents are never fetched"
                ) from None
        pending += [(child, resolver.in_subresource(child)) for child in part.subresources()]


def _is_date_time(value: object) -> bool:
    return not isinstance(value, str) or datetime.fromisoformat(value.upper()).tzinfo is not None
