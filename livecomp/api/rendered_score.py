"""The result of `render_melody` and `harmonize_bass`."""

from io import BytesIO
from pathlib import Path

import mido

from livecomp.api.arguments import PathArgument, expand_path
from livecomp.capture.take_files import encode_score
from livecomp.offline.files import check_score_output, write_score
from livecomp.theory.pitch import Note
from livecomp.theory.score import Score


class RenderedScore:
    """Generated music. `seed` reproduces it, and `path` is where it was last saved, if anywhere."""

    def __init__(self, score: Score, seed: int, source: str) -> None:
        self.seed = seed
        self.path: Path | None = None
        self._score = score
        self._source = source

    @property
    def notes(self) -> dict[str, tuple[Note, ...]]:
        """The notes of each track as played, by track name. A quarter note is 480 ticks."""
        return {part.name: part.notes for part in self._score.parts}

    def save(self, path: PathArgument) -> Path:
        """Write MIDI, WAV or MusicXML, as the suffix says. An existing file is replaced."""
        output_path = expand_path(path)
        check_score_output(output_path, self._source)
        write_score(output_path, self._score)
        self.path = output_path
        return output_path

    def to_mido(self) -> mido.MidiFile:
        """Return the MIDI file that `save` would write."""
        return mido.MidiFile(file=BytesIO(encode_score(self._score, ".mid")))
