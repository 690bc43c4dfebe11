"""Finding, saving and loading model files.

A model file is an NPZ archive of named arrays, including `kind` and `version`. Loading one never
unpickles, so it cannot run code. numpy is imported on use, so that listing presets stays fast.
"""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, TypeVar

from livecomp.errors import UserError, suggest_choices
from livecomp.filesystem import back_up_file, write_atomically
from livecomp.storage.paths import get_bundled_directory, get_data_directory

if TYPE_CHECKING:
    from numpy.typing import NDArray

MODEL_FORMAT_VERSION = 1
MODEL_SUFFIX = ".npz"
MAX_UNPACKED_BYTES = 256 * 2**20

Arrays = Mapping[str, "NDArray[Any]"]
Model = TypeVar("Model")


def get_bundled_model_path(name: str) -> Path:
    """Return the path of a bundled model that is not a style, such as `harmony`."""
    return get_bundled_directory("models") / (name + MODEL_SUFFIX)


def get_bundled_styles_directory() -> Path:
    return get_bundled_directory("models") / "styles"


def list_styles() -> dict[str, Path]:
    """Return the path of each style by name. A user's style overrides a bundled one."""
    return {
        path.stem: path
        for directory in _get_style_directories()
        for path in sorted(directory.glob("*" + MODEL_SUFFIX))
    }


def get_style_name(model_path: Path) -> str | None:
    """Return the name by which a preset can refer to `model_path`, or None if it needs a path."""
    style_directories = [directory.resolve() for directory in _get_style_directories()]
    return model_path.stem if model_path.parent.resolve() in style_directories else None


def find_style(name: str, base_directory: Path | None = None) -> Path:
    """Return the file of the style `name`, or raise UserError.

    `name` is a key of `list_styles()`, or a path, with or without MODEL_SUFFIX, that is relative
    to `base_directory` or to the working directory.
    """
    styles = list_styles()
    if name in styles:
        return styles[name]
    for directory in (base_directory or Path(), Path()):
        for candidate in (name, name + MODEL_SUFFIX):
            if os.path.isfile(path := directory / Path(candidate).expanduser()):
                return path.resolve()
    raise UserError(f"There is no model called {name!r}. {suggest_choices(name, styles)}")


def is_model_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "kind.npy" in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def save_model(path: Path, kind: str, arrays: Arrays, back_up: bool = False) -> Path | None:
    """Write `arrays` atomically as a model of type `kind`, such as `style`.

    With `back_up`, an existing file is first copied, and the path of the copy is returned.
    """
    import numpy as np

    buffer = io.BytesIO()
    np.savez_compressed(
        buffer, allow_pickle=False, kind=kind, version=MODEL_FORMAT_VERSION, **arrays
    )
    backup_path = back_up_file(path, buffer.getvalue()) if back_up else None
    write_atomically(path, buffer.getvalue())
    return backup_path


def load_model(path: Path, kind: str, build: Callable[[Arrays], Model]) -> Model:
    """Return `build(arrays)` for the model of type `kind` at `path`, or raise UserError.

    `build` must raise KeyError for a missing array and ValueError for an invalid one.
    """
    try:
        return build(_read_arrays(path, kind))
    except KeyError as error:
        cause = f"array {error} is missing"
    except (zipfile.BadZipFile, RuntimeError, TokenError, SyntaxError):
        # zipfile raises RuntimeError for a flag that it cannot handle; numpy parses array headers.
        cause = "it is damaged, or is not a model"
    except (
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        MemoryError,
        zlib.error,
    ) as error:
        cause = str(error)
    raise UserError(f"Cannot use the model {path}: {cause}. Make it again with `livecomp train`.")


def _read_arrays(path: Path, expected_kind: str) -> Arrays:
    """Return the arrays at `path`, after checking and removing `kind` and `version`."""
    import numpy as np

    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB")
    with np.load(path, allow_pickle=False) as npz_file:
        arrays = dict(npz_file)
    if (kind := str(arrays.pop("kind"))) != expected_kind:
        raise ValueError(f"it is a {kind} model, not a {expected_kind} model")
    if (version := int(arrays.pop("version"))) != MODEL_FORMAT_VERSION:
        raise UserError(
            f"The model {path} has format version {version}; this livecomp reads version "
            f"{MODEL_FORMAT_VERSION}. Upgrade livecomp."
        )
    return arrays


def _get_style_directories() -> tuple[Path, Path]:
    return get_bundled_styles_directory(), get_data_directory() / "models"
