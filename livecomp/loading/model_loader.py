"""Loads the bundled models, and builds an engine with them.

Each function imports its own model code, so that a command loads only what it uses.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from livecomp.engine.events import EngineConfig
from livecomp.storage.band_styles import load_bundled_band_styles
from livecomp.storage.file_signature import FileSignature, read_file_signature
from livecomp.storage.models import Arrays, Model, get_bundled_model_path, load_model

if TYPE_CHECKING:
    from livecomp.beat.model import BeatModel
    from livecomp.engine.engine import Engine
    from livecomp.harmony.memetic.coordinator import Coordinator
    from livecomp.harmony.model import HarmonyModel

MAX_SHARED_MODELS = 8


def load_shared_model(path: Path, kind: str, build: Callable[[Arrays], Model]) -> Model:
    """Like `load_model`, but reuse the model until its file changes. Do not modify the result."""
    return _load_model_version(path, read_file_signature(path), kind, build)


@lru_cache(maxsize=MAX_SHARED_MODELS)
def _load_model_version(
    path: Path, _signature: FileSignature | None, kind: str, build: Callable[[Arrays], Any]
) -> Any:
    return load_model(path, kind, build)


def load_harmony_model() -> "HarmonyModel":
    from livecomp.harmony.lead_sheet.model import BASS_CHORDS_MODEL_KIND, decode_tables
    from livecomp.harmony.model import HARMONY_MODEL_KIND, HarmonyModel

    path = get_bundled_model_path("harmony")
    model = load_shared_model(path, HARMONY_MODEL_KIND, HarmonyModel.from_arrays)
    path = get_bundled_model_path("bass_chords")
    chord_tables = load_shared_model(path, BASS_CHORDS_MODEL_KIND, decode_tables)
    return replace(model, chord_tables=chord_tables)


def load_beat_model() -> "BeatModel":
    from livecomp.beat.model import BEAT_MODEL_KIND, BeatModel

    return load_shared_model(get_bundled_model_path("beat"), BEAT_MODEL_KIND, BeatModel.from_arrays)


def load_coordinator() -> "Coordinator":
    from livecomp.harmony.memetic.coordinator import COORDINATOR_KIND, Coordinator

    path = get_bundled_model_path("coordinator")
    return load_shared_model(path, COORDINATOR_KIND, Coordinator.from_arrays)


def build_engine(config: EngineConfig, planning_margin_s: float = 0.0) -> "Engine":
    from livecomp.engine.engine import Engine
    from livecomp.prediction.models import CHORD_MODELS_KIND, ChordModels

    path = get_bundled_model_path("listener")
    chord_models = load_shared_model(path, CHORD_MODELS_KIND, ChordModels.from_arrays)
    if config.band_styles is None:
        config = config._replace(band_styles=load_bundled_band_styles())
    harmony_model = load_harmony_model() if config.has_voices else None
    return Engine(config, chord_models, harmony_model, load_beat_model(), planning_margin_s)
