"""`train_style`: a melody style model from directories of music."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize as normalize_unicode

from livecomp.api.arguments import (
    MAX_PATTERN_BARS,
    MAX_RETRAINING_ROUNDS,
    MAX_SEED,
    MAX_STRETCH,
    PathArgument,
    check_integer,
    expand_path,
    log_warning,
)
from livecomp.config.melody import MAX_MARKOV_ORDER
from livecomp.errors import UserError, suggest_choices
from livecomp.filesystem import (
    check_output_path,
    create_directory,
    is_same_file,
    iter_numbered_names,
    normalize_name,
    sanitize_file_name,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from livecomp.training.melody.train import TrainingResult

ProgressHandler = Callable[[str, float], None]  # takes a stage and its completed fraction
SkipHandler = Callable[[object, str], None]  # takes the name of a file or piece, and the reason


class StyleFiles(NamedTuple):
    """A saved model, the copy of any model that it replaced, and the `preset` that plays it."""

    model_path: Path
    backup_path: Path | None
    preset: str


class TrainedStyle:
    """A style model in memory. `files` is None until it is saved."""

    def __init__(self, result: "TrainingResult", blues: bool) -> None:
        self.result = result
        self.files: StyleFiles | None = None
        self._blues = blues

    def save(self, output: PathArgument) -> str:
        """Save the model under a plain name or a path. Return the `preset` that plays it."""
        from livecomp.melody.style import STYLE_MODEL_KIND
        from livecomp.storage.models import save_model

        model_path, arrays = _resolve_model_path(os.fspath(output)), self.result.style.to_arrays()
        backup_path = save_model(model_path, STYLE_MODEL_KIND, arrays, back_up=True)
        self.files = StyleFiles(model_path, backup_path, _create_preset(model_path, self._blues))
        return self.files.preset


def _log_skipped(name: object, reason: str) -> None:
    log_warning(f"Skipped {name}: {reason}")


def train_style(
    directories: PathArgument | Iterable[PathArgument],
    *,
    output: PathArgument | None = None,
    base: str = "pop",
    blues: bool = False,
    stretch: int = 1,
    order: int = 4,
    patterns: PathArgument | None = None,
    pattern_bars: int = 1,
    net_features: str | None = None,
    rounds: int = 4,
    seed: int = 0,
    on_progress: ProgressHandler = lambda stage, fraction: None,
    on_skip: SkipHandler = _log_skipped,
) -> TrainedStyle:
    """Learn a melody style from one or more directories, as `livecomp train` does.

    Raises UserError.
    """
    # The arguments are checked before the slow imports.
    check_integer("stretch", stretch, 1, MAX_STRETCH)
    check_integer("order", order, 0, MAX_MARKOV_ORDER)
    check_integer("pattern_bars", pattern_bars, 1, MAX_PATTERN_BARS)
    check_integer("rounds", rounds, 0, MAX_RETRAINING_ROUNDS)
    check_integer("seed", seed, 0, MAX_SEED)
    if isinstance(directories, str | os.PathLike):
        directories = [directories]
    paths = [_resolve_directory(each) for each in directories]
    if output is not None:
        _resolve_model_path(os.fspath(output))
    feature_indices = _parse_feature_names(net_features)

    from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
    from livecomp.process_pool import open_process_pool
    from livecomp.storage.models import find_style, load_model
    from livecomp.training.corpus.loader import load_corpus
    from livecomp.training.melody import train

    base_style = rhythm_patterns = None
    if base != "none":
        base_style = load_model(find_style(base), STYLE_MODEL_KIND, StyleModel.from_arrays)
    if patterns is not None:
        rhythm_patterns = _read_rhythm_patterns(_resolve_directory(patterns), pattern_bars, on_skip)
    config = train.TrainingConfig(
        base=base_style,
        blues=blues,
        stretch=stretch,
        markov_order=order,
        retraining_rounds=rounds,
        patterns=rhythm_patterns,
        mlp_feature_indices=feature_indices,
        seed=seed,
    )
    with open_process_pool(train.MAX_WORKER_COUNT) as executor:
        pieces = load_corpus(
            paths,
            lambda count, total: on_progress("Reading", count / max(total, 1)),
            on_skip,
            executor,
        )
        if not pieces:
            raise UserError(
                f"There is nothing to learn from in {', '.join(map(str, paths))}. "
                "It needs MIDI files that each have a melody and chords."
            )
        result = train.train_style(pieces, config, on_progress, on_skip, executor)
    style = TrainedStyle(result, blues)
    if output is not None:
        style.save(output)
    return style


def _resolve_directory(directory: PathArgument) -> Path:
    if not os.path.isdir(path := expand_path(directory)):
        raise UserError(f"{path} is not a directory. Name one that holds MIDI files.")
    return path


def _resolve_model_path(output: str) -> Path:
    """Return the file to write. Raise UserError if it is not writable or is not for a model."""
    from livecomp.midi.files import MIDI_SUFFIXES
    from livecomp.storage.models import MODEL_SUFFIX, is_model_file
    from livecomp.storage.paths import get_data_directory

    path = Path(os.path.expanduser(output))
    is_plain_name = output and path.name == output and not path.suffix
    if path.stem and (valid_stem := sanitize_file_name(path.stem)) != normalize_unicode(
        "NFC", path.stem
    ):
        raise UserError(
            f"{path.stem!r} is not a valid file name on every system. Use {valid_stem or 'mine'!r}."
        )
    if is_plain_name:
        path = get_data_directory() / "models" / (output + MODEL_SUFFIX)
        create_directory(path.parent)
    check_output_path(path)
    has_other_suffix = path.suffix.lower() in (*MIDI_SUFFIXES, ".toml")
    has_other_content = os.path.isfile(path) and path.stat().st_size and not is_model_file(path)
    if has_other_suffix or (has_other_content and path.suffix != MODEL_SUFFIX):
        raise UserError(f"{path} is not a model's name. Give a plain name, or end it in .npz.")
    return path


def _parse_feature_names(text: str | None) -> Sequence[int]:
    """Return the indices of the features and feature families in `text`, or else of all."""
    from livecomp.melody.features.definitions import FEATURE_FAMILIES, FEATURE_INDEX, FEATURES

    if not text:
        return range(len(FEATURES))
    names = text.replace(",", " ").split()
    for name in names or [text]:
        if name not in FEATURE_INDEX and name not in FEATURE_FAMILIES:
            suggestion = suggest_choices(name, [*FEATURE_FAMILIES, *FEATURE_INDEX])
            raise UserError(f"There is no feature or family called {name!r}. {suggestion}")
    return [
        index
        for index, feature in enumerate(FEATURES)
        if feature.name in names or feature.family in names
    ]


def _read_rhythm_patterns(directory: Path, bar_count: int, on_skip: SkipHandler) -> "NDArray[Any]":
    """Return the opening rhythm of each file's first pitched part, or else of its drums."""
    from livecomp.midi.files import MIDI_SUFFIXES, read_midi
    from livecomp.training.melody.statistics import extract_opening_patterns

    melodies = []
    for path in sorted(directory.rglob("[!.]*")):
        if path.suffix.lower() not in MIDI_SUFFIXES:
            continue
        try:
            score = read_midi(path)
        except UserError as error:
            on_skip(path, str(error))
            continue
        if score.parts:
            melodies.append((score.meter, (score.pitched_parts or score.parts)[0].notes))
        else:
            on_skip(path, "no notes")
    if not melodies:
        raise UserError(f"{directory} has no MIDI file with notes. Give --patterns one that has.")
    return extract_opening_patterns(melodies, bar_count)


def _create_preset(model_path: Path, blues: bool) -> str:
    """Return a value of `--preset` that plays the model, after saving a preset if none does."""
    from livecomp.config.preset import Preset
    from livecomp.storage.models import get_style_name
    from livecomp.storage.presets import PresetLibrary, save_preset

    style_name = get_style_name(model_path)
    if style_name is None and not blues:
        return str(model_path)  # an external model plays with the default settings
    entries = {normalize_name(entry.name): entry for entry in PresetLibrary().entries}
    for name in iter_numbered_names(model_path.stem):
        if (entry := entries.get(normalize_name(name))) is None:
            break
        if is_same_file(entry.model_file, model_path):
            return entry.name
    preset = Preset(model=style_name or str(model_path.resolve()), use_blues_scales=blues)
    return save_preset(name, preset).stem
