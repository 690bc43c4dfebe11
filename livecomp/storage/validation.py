"""Converting decoded TOML or JSON to a msgspec Struct, with error messages for the user.

msgspec decides what is valid, and its messages give the path and the expected type or bound.
They do not list the valid keys or enumeration values, so this module writes those two messages.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from livecomp.errors import suggest_choices

FORMAT_VERSION = 1
_MAX_QUOTED_LENGTH = 40  # characters of an invalid key or value

Document = TypeVar("Document", bound=msgspec.Struct)


class SchemaError(ValueError):
    """Stored data does not match its schema. The message names the key and what is allowed."""


def validate_document(data: Any, schema: type[Document]) -> Document:
    """Convert `data` (nested dicts, lists and scalars) to `schema`, or raise SchemaError."""
    try:
        return msgspec.convert(data, schema)
    except msgspec.ValidationError as error:
        _check_version(data)  # first, because a later version may have keys that this one lacks
        root = inspect.type_info(schema)
        assert isinstance(root, inspect.StructType)
        message = next(_iter_name_errors(data, root, "$", root), str(error))
        raise SchemaError(message if message.endswith((".", "?", "…")) else f"{message}.") from None


def _check_version(data: Any) -> None:
    if isinstance(data, dict) and data.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise SchemaError(
            f"`version` is {data['version']!r:.{_MAX_QUOTED_LENGTH}}, but this livecomp reads "
            f"version {FORMAT_VERSION}. Upgrade livecomp, or correct it."
        )


def _iter_name_errors(
    data: Any, expected: inspect.Type, path: str, root: inspect.StructType
) -> Iterator[str]:
    """Yield a message for each unknown key or enumeration value. `path` is in msgspec's syntax."""
    match expected, data:
        case inspect.LiteralType(values=values), str() if data not in values:
            hint = suggest_choices(data, map(str, values), max_listed=len(values))
            yield f"Invalid value {data[:_MAX_QUOTED_LENGTH]!r} - at `{path}`. {hint}"
        case inspect.CollectionType(item_type=item_type), list():
            for index, item in enumerate(data):
                yield from _iter_name_errors(item, item_type, f"{path}[{index}]", root)
        case inspect.StructType(), dict():
            field_types = _get_field_types(expected)
            for key, value in data.items():
                if key in field_types:
                    yield from _iter_name_errors(value, field_types[key], f"{path}.{key}", root)
                else:
                    hint = _suggest_key(key, list(field_types), root)
                    yield f"Unknown key `{key[:_MAX_QUOTED_LENGTH]}` - at `{path}`. {hint}"


def _suggest_key(key: str, valid_keys: list[str], root: inspect.StructType) -> str:
    """Return a hint for an unknown `key`. In TOML it is often a valid key in the wrong table."""
    root_field_types = _get_field_types(root)
    if key in root_field_types:
        return "It belongs at the top, before any [table]."
    for table_name, table_type in root_field_types.items():
        if isinstance(table_type, inspect.StructType) and key in _get_field_types(table_type):
            return f"It belongs under [{table_name}]."
    return suggest_choices(key, valid_keys, max_listed=len(valid_keys))


def _get_field_types(struct_type: inspect.StructType) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in struct_type.fields}
