"""The state of one planned window: its notes, its generation job and the job's results."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from livecomp.config.knobs import Knobs
from livecomp.engine.events import GenerationJob
from livecomp.engine.melody.pitch_correction import correct_pitches
from livecomp.engine.melody.recall import Recall
from livecomp.engine.melody.segment import MelodySegment, shift_note
from livecomp.engine.preset_state import PresetSelection
from livecomp.melody.request import Candidate, ChordWindow, Phrase, PhraseRequest
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.spans import slice_harmony, slice_notes

# Values of `PhraseRequest.motif_similarity`.
ANSWER_SIMILARITY = 0.5
VARIATION_SIMILARITY = 0.9


class FormDraws(NamedTuple):
    """Uniform samples from 0 to 1, drawn once so that each review of a plan decides alike."""

    recall: float
    variation: float
    option: float


class WindowPlan:
    """A few bars of melody from `start_tick` on.

    `segment` is always playable: it is a fallback until the generator returns a phrase.
    """

    def __init__(
        self,
        start_tick: int,
        phrase_id: int,
        selection: PresetSelection,
        segment: MelodySegment,
        draws: FormDraws,
    ) -> None:
        self.start_tick = start_tick
        self.phrase_id = phrase_id
        self.selection = selection
        self.segment = segment
        self.draws = draws
        self.knobs = selection.knobs  # moved by the intensity
        self.energy_offset = 0.0  # the performer's, shortly before the window
        self.recall: Recall | None = None
        self._recall_inputs: object = None
        self.motif: tuple[Note, ...] = ()
        self.motif_similarity = 0.0
        self.force_new = False  # the next job must discard the current notes
        self.job: GenerationJob | None = None
        self.phrase: Phrase | None = None  # the latest result
        self.complete_phrase: Phrase | None = None  # the latest with every bar editable
        self._has_job_result = False
        self._own_phrase_id = phrase_id  # of its search for a new tune, which outlasts a recall
        self._evolved_motif: tuple[Note, ...] | None = None  # of that search, once it has a result

    @property
    def end_tick(self) -> int:
        return self.start_tick + self.segment.length_ticks

    @property
    def generated_segment(self) -> MelodySegment | None:
        """`segment`, unless it is still a fallback."""
        return self.segment if self.phrase else None

    @property
    def is_new(self) -> bool:
        return self.job is None and self.phrase is None

    @property
    def is_awaiting_result(self) -> bool:
        return self.job is not None and not self._has_job_result

    def get_corrected_notes(
        self, timeline: Sequence[AnalyzedChordSpan], from_tick: int
    ) -> list[Note]:
        """Return the notes from `from_tick` on, in engine ticks, corrected to `timeline`."""
        origin = self.start_tick
        notes = [note for note in self.segment.notes if note.start + origin >= from_tick]
        harmony = slice_harmony(timeline, origin, self.end_tick, origin)
        min_pitch = self.job.request.min_pitch if self.job else 0
        corrected_notes = correct_pitches(notes, self.segment.harmony, harmony, min_pitch)
        return [shift_note(note, origin) for note in corrected_notes]

    def matches_controls(self, request: PhraseRequest) -> bool:
        """Return True if `request` has the plan's current knobs and motif."""
        return (request.knobs, request.motif) == (self.knobs, self.motif)

    def is_revised_by(self, request: PhraseRequest) -> bool:
        """Return True if `request` adapts an evolved phrase, instead of asking for a new one."""
        return request.is_recall or (not request.force_new and request.motif == self._evolved_motif)

    def should_keep_rhythm(self) -> bool:
        """Return True if only the chords changed. A new rhythm would break the phrase's motifs."""
        if self.job is None or self.force_new or not self.phrase:
            return False
        if not (self._has_job_result or self.job.request.keep_rhythm):
            return False
        return self.matches_controls(self.job.request)

    def set_motif(self, motif: tuple[Note, ...], similarity: float) -> None:
        self.motif, self.motif_similarity = motif, similarity

    def set_energy_offset(self, energy_offset: float) -> None:
        self.energy_offset = energy_offset

    def set_knobs(self, knobs: Knobs) -> None:
        self.knobs = knobs

    def update_recall_inputs(self, inputs: object) -> bool:
        """Store what the search for a recall depends on. Return True if it has changed."""
        has_changed, self._recall_inputs = inputs != self._recall_inputs, inputs
        return has_changed

    def has_recall(self, recall: Recall | None) -> bool:
        """Return True if `recall` has the notes and the varied range that are already planned."""
        if recall is None or self.recall is None:
            return recall is self.recall
        return recall._replace(origin=self.recall.origin) == self.recall

    def set_recall(self, recall: Recall | None, phrase_id: int) -> None:
        """Play `recall` as `phrase_id`; with None, keep the notes as a fallback. Cancel the job."""
        self.recall, self.phrase_id = recall, phrase_id if recall else self._own_phrase_id
        self.job = self.phrase = self.complete_phrase = None
        if recall:
            self.segment = recall.segment

    def accept_unvaried_recall(self, window: ChordWindow) -> None:
        """Present the recalled notes as a result, with the statistics of their first evolution."""
        assert self.recall is not None
        phrase, notes = self.recall.origin.phrase, self.segment.notes
        window = window._replace(harmony=self.segment.harmony)
        candidates = (Candidate(notes, phrase.fitness),)
        self.phrase = replace(
            phrase, phrase_id=self.phrase_id, window=window, notes=notes, candidates=candidates
        )

    def request_new_phrase(self) -> None:
        self.force_new, self._evolved_motif = True, None
        self.set_motif((), 0.0)

    def truncate_window(self, end_tick: int) -> None:
        """End the window at `end_tick`, and cancel its job."""
        self.segment, self.job = self.segment.slice_looped(0, end_tick - self.start_tick), None
        self.recall = self._evolved_motif = None

    def assign_job(self, job: GenerationJob) -> None:
        self.job, self._has_job_result, self.force_new = job, False, False

    def accept_phrase(self, phrase: Phrase, cursor_tick: int) -> bool:
        """Store a result of `job`. Return True if `segment` changed.

        A later result of the same job is not played if it differs before `cursor_tick`, because it
        would interrupt the phrase in progress.
        """
        assert self.job is not None
        editable_range = self.job.request.editable_range
        editable_start = editable_range[0] if editable_range else 0
        is_first_result = not self._has_job_result
        self.phrase, self._has_job_result = phrase, True
        if not self.recall:
            self._evolved_motif = self.job.request.motif
        if editable_start == 0:
            self.complete_phrase = phrase
        if not is_first_result:
            played_end = cursor_tick - self.start_tick
            played_notes = slice_notes(self.segment.notes, editable_start, played_end)
            if played_notes != slice_notes(phrase.notes, editable_start, played_end):
                return False
        segment = MelodySegment(self.segment.length_ticks, phrase.notes, phrase.window.harmony)
        if self.recall and editable_range:  # the other notes keep the chords they were made for
            segment = self.recall.segment.replace_range(segment, *editable_range)
        has_changed, self.segment = segment != self.segment, segment
        return has_changed
