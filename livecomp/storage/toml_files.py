"""Reading and writing small TOML files, each of which holds one msgspec Struct."""

import os
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from livecomp.errors import UserError
from livecomp.filesystem import create_directory, replace_control_characters, write_atomically
from livecomp.storage.validation import Document, SchemaError, validate_document

MAX_FILE_BYTES = 256 * 2**10
# tomllib's time and memory are quadratic in the depth of a dotted key: a file far below
# MAX_FILE_BYTES could take gigabytes.
MAX_DOTS_PER_LINE = 100

_SYNTAX_HINT = (
    'Write each key once, as in swing = 0.5, blues = true or model = "pop", '
    "with straight quotes and with / in paths."
)


def read_toml(path: Path, schema: type[Document], default: Document | None = None) -> Document:
    """Read `path` as `schema`, or raise UserError naming the file and the invalid key or line.

    If `default` is given, it is returned when the file does not exist.
    """
    try:
        if default is not None and not path.exists():
            return default
        return validate_document(tomllib.loads(_read_limited_text(path)), schema)
    except SchemaError as error:
        cause = str(error)
    except OSError as error:
        cause = f"It cannot be read ({error.strerror})."
    except UnicodeDecodeError:
        cause = "It is not UTF-8 text. Save it again with the encoding UTF-8."
    except RecursionError:
        cause = "Its lists or tables are nested too deeply."
    except ValueError as error:
        cause = f"It is not valid TOML: {error}. {_SYNTAX_HINT}"
    raise UserError(replace_control_characters(f"{path}: {cause}"))


def write_toml(path: Path, document: msgspec.Struct) -> None:
    """Write `document` atomically. If `path` exists but is invalid, keep it and raise UserError."""
    if os.path.exists(path):
        try:
            read_toml(path, type(document))
        except UserError as error:
            raise UserError(f"{error} Nothing is saved there until it is fixed.") from error
    content = encode_toml(document)
    create_directory(path.parent)
    write_atomically(path, content)


def encode_toml(document: msgspec.Struct) -> bytes:
    """Return `document` as TOML, or raise UserError if `read_toml` would reject the result."""
    import tomli_w  # not at module level: most commands write no TOML

    try:
        data = _remove_none_values(msgspec.to_builtins(document))
        validate_document(data, type(document))
        return tomli_w.dumps(data).encode()
    except ValueError as error:
        raise UserError(f"Cannot save these settings: {error}") from error


def _read_limited_text(path: Path) -> str:
    """Return the text of `path`, or raise SchemaError if parsing it could block or be costly."""
    if path.exists() and not path.is_file():
        raise SchemaError("It is not a regular file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SchemaError(f"It is over {MAX_FILE_BYTES // 2**10} kB. Is it the right file?")
    text = path.read_text("utf-8-sig")
    for line in text.split("\n"):
        if line.count(".") > MAX_DOTS_PER_LINE and not line.lstrip().startswith("#"):
            raise SchemaError(f"A line has over {MAX_DOTS_PER_LINE} dots. Split it.")
    return text


def _remove_none_values(data: Any) -> Any:
    """Return `data` without the keys whose value is None. TOML has no null."""
    if isinstance(data, dict):
        return {key: _remove_none_values(value) for key, value in data.items() if value is not None}
    if isinstance(data, list | tuple):
        return [_remove_none_values(item) for item in data]
    return data
