"""A live improviser: play chords, hear an evolving melody.

The names in `__all__` are the Python API. Each is imported on first use, so that importing this
package, which every livecomp process does, stays fast.
"""

from importlib import import_module

TYPE_CHECKING = False  # type checkers treat this name as true; `typing` is slow to import
if TYPE_CHECKING:
    from livecomp.api.analysis import BeatRecord, ChordRecord, recognize_chords, track_beats
    from livecomp.api.harmonization import harmonize_bass
    from livecomp.api.rendered_score import RenderedScore
    from livecomp.api.rendering import render_melody
    from livecomp.api.training import TrainedStyle, train_style
    from livecomp.errors import UserError

__version__ = "0.3.0"
__all__ = [
    "BeatRecord",
    "ChordRecord",
    "RenderedScore",
    "TrainedStyle",
    "UserError",
    "harmonize_bass",
    "recognize_chords",
    "render_melody",
    "track_beats",
    "train_style",
]

_MODULE_BY_NAME = {
    "BeatRecord": "api.analysis",
    "ChordRecord": "api.analysis",
    "RenderedScore": "api.rendered_score",
    "TrainedStyle": "api.training",
    "UserError": "errors",
    "harmonize_bass": "api.harmonization",
    "recognize_chords": "api.analysis",
    "render_melody": "api.rendering",
    "track_beats": "api.analysis",
    "train_style": "api.training",
}

if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelled name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
