"""The owner of the chord source, the chart, the key lock, and past and predicted chords."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from livecomp.engine.preset_state import PresetState
from livecomp.engine.progression import Progression
from livecomp.engine.resume_state import ChordState
from livecomp.engine.snapshot import ChordSource, TimelineChord
from livecomp.engine.transport import Transport
from livecomp.prediction.predictor import ChordPrediction, ChordPredictor
from livecomp.theory.chord import AnalyzedChordSpan, Chord, ChordSpan, build_diatonic_chord
from livecomp.theory.key import C_MAJOR, Key
from livecomp.theory.scale import analyze_spans, choose_scale
from livecomp.theory.spans import find_span_index, get_span_at, slice_harmony
from livecomp.theory.tonality import OPENING_VAMP_TICKS, VAMP_TICKS, estimate_keys, get_vamp_key
from livecomp.timing.meter import Meter

HISTORY_BARS = 25  # covers an eight-bar window and the sixteen bars before it
KEY_ESTIMATION_CHORD_COUNT = 12
MIN_LIKELY_CONFIDENCE = 0.7


class MeterChange(NamedTuple):
    """A bar in `meter` begins at `bar_tick`, which from then on is called `new_bar_tick`."""

    meter: Meter
    bar_tick: int
    new_bar_tick: int


class ChordTimeline:
    """The chords of the performance: from a `progression`, or live with predicted changes.

    `spans` runs without a gap from the recent past into the future, as of the last `update_spans`.
    `revision` increases whenever `spans` becomes outdated, and `progression_revision` whenever
    the progression is replaced.
    """

    def __init__(
        self, transport: Transport, presets: PresetState, predictor: ChordPredictor
    ) -> None:
        self.source: ChordSource = "hands"
        self.live_chord: Chord | None = None  # recognized or latched
        self.live_chord_start_tick = 0  # quantized by the predictor
        self.live_key: Key = C_MAJOR
        self.locked_key: Key | None = None
        self.progression = Progression()
        self.origin_tick = 0  # where the progression begins; phrases are aligned to it
        self.loop_search_start_tick = 0  # loop detection ignores earlier chords
        self.is_chord_carried_over = False  # the live chord remains from a dropped progression
        self.spans: list[AnalyzedChordSpan] = []
        self.revision = 0
        self.progression_revision = 0
        self._transport = transport
        self._presets = presets
        self._predictor = predictor
        self._analyzed_progression: list[AnalyzedChordSpan] = []
        self._certain_end_tick = 0  # spans that start before it are not predictions
        self._predictions: list[ChordPrediction] = []  # changes that have not been played yet

    @property
    def has_progression(self) -> bool:
        return bool(self.progression.spans)

    @property
    def main_meter(self) -> Meter:
        """The transport's meter, disregarding the meter changes of a chart."""
        return self.progression.main_meter or self._transport.meter

    @property
    def played_spans(self) -> list[ChordSpan]:
        """The live chords since playback started, quantized."""
        return self._predictor.spans

    @property
    def next_predicted_tick(self) -> int | None:
        return self._predictions[0].start if self._predictions else None

    # Queries

    def get_chord_and_key(self, tick: int) -> tuple[Chord | None, Key]:
        """Return the progression's chord and key at `tick`, or else the live chord and key."""
        if not self.has_progression:
            return self.live_chord, self.live_key
        span = get_span_at(self._analyzed_progression, self.get_progression_offset(tick))
        return span.chord, span.key

    def get_progression_offset(self, tick: int) -> int:
        """Return the position of `tick` within the progression, in ticks."""
        return (tick - self.origin_tick) % self.progression.spans[-1].end

    def get_bar_index(self, tick: int) -> int:
        """Return the number of bars from `origin_tick` to the bar of `tick`."""
        progression, elapsed_ticks = self.progression, tick - self.origin_tick
        if progression.main_meter is None:
            return elapsed_ticks // self._transport.meter.bar_ticks
        pass_count, offset = divmod(elapsed_ticks, progression.spans[-1].end)
        return pass_count * len(progression.bar_starts) + progression.find_bar_index(offset)

    def get_bar_tick(self, bar_index: int) -> int:
        """Return the start of a bar: the inverse of `get_bar_index`."""
        progression = self.progression
        if progression.main_meter is None:
            return self.origin_tick + bar_index * self._transport.meter.bar_ticks
        pass_count, index = divmod(bar_index, len(progression.bar_starts))
        pass_start = self.origin_tick + pass_count * progression.spans[-1].end
        return pass_start + progression.bar_starts[index]

    def get_chart_symbol(self, tick: int) -> str | None:
        """Return the chart's own symbol for the chord at `tick`, or None if there is no chart."""
        if not self.progression.symbols:
            return None
        index = find_span_index(self.progression.spans, self.get_progression_offset(tick))
        return self.progression.symbols[index]

    def find_meter_change(self, tick: int) -> MeterChange | None:
        """Return how to change the transport if the chart's bar at `tick` is not on its grid."""
        progression = self.progression
        if not (progression.chart and progression.main_meter) or tick < self.origin_tick:
            return None
        offset = self.get_progression_offset(tick)
        bar_index = progression.find_bar_index(offset)
        meter = progression.chart.bars[bar_index].meter or progression.main_meter
        bar_tick = tick - (offset - progression.bar_starts[bar_index])
        if meter == self._transport.meter and bar_tick % meter.bar_ticks == 0:
            return None
        return MeterChange(meter, bar_tick, new_bar_tick=bar_index * meter.bar_ticks)

    def get_next_change_tick(self, tick: int) -> int:
        """Return the progression's first chord change after `tick`."""
        offset = self.get_progression_offset(tick)
        return tick + get_span_at(self._analyzed_progression, offset).end - offset

    def get_chord_probabilities(self, tick: int) -> list[tuple[Chord, float]]:
        """Return the candidate chords at `tick`, best first, or none if the chord is certain."""
        count = bisect_right(self._predictions, tick, key=lambda prediction: prediction.start)
        if not count or (prediction := self._predictions[count - 1]).chord is None:
            return []
        return [(prediction.chord, prediction.confidence), *prediction.alternatives]

    def get_timeline_chords(self, start_tick: int, end_tick: int) -> tuple[TimelineChord, ...]:
        """Return the chords that overlap a range of engine ticks, positioned in song ticks."""
        if self.live_chord is None and not self.has_progression:
            return ()
        song_offset = self._transport.song_offset_ticks
        confidences = {prediction.start: prediction.confidence for prediction in self._predictions}
        return tuple(
            TimelineChord(
                span.start - song_offset, span.length, span.chord, confidences.get(span.start, 1.0)
            )
            for span in self.spans
            if span.end > start_tick and span.start < end_tick
        )

    def find_vamp_key(self, tick: int) -> Key | None:
        """Return the mode of the live chord if it has lasted long enough by `tick` to be a vamp."""
        vamp_key = get_vamp_key(self.live_chord)
        if not vamp_key or self.locked_key or self._use_blues_scales or self.has_progression:
            return None
        start_tick, min_ticks = tick, OPENING_VAMP_TICKS
        for span in reversed(self.played_spans):
            if get_vamp_key(span.chord) != vamp_key:
                min_ticks = VAMP_TICKS
                break
            start_tick = span.start
        return vamp_key if tick - start_tick > min_ticks else None

    def estimate_key(self, chord: Chord | None, tick: int) -> Key:
        """Estimate the key from the last live chords followed by `chord` at `tick`."""
        recent_spans = self.played_spans[-KEY_ESTIMATION_CHORD_COUNT:]
        new_span = ChordSpan(tick, self._transport.meter.bar_ticks, chord)
        return estimate_keys([*recent_spans, new_span])[-1]

    def get_shifted_changes(self, shift_ticks: int) -> list[tuple[int, Chord]]:
        """Return the (start tick, chord) of the played chords, moved by `shift_ticks`."""
        return [(span.start + shift_ticks, span.chord) for span in self.played_spans if span.chord]

    def get_scaled_changes(
        self, origin_tick: int, new_origin_tick: int, factor: float
    ) -> list[tuple[int, Chord]]:
        """Return the played chord changes with their distances from `origin_tick` scaled.

        Chords that would end before tick 0 are omitted.
        """
        changes = [
            (new_origin_tick + round(distance * factor), chord)
            for distance, chord in self.get_shifted_changes(-origin_tick)
        ]
        return changes[max(0, sum(tick <= 0 for tick, _ in changes) - 1) :]

    def export_state(self) -> ChordState:
        origin_tick = self.origin_tick - self._transport.song_offset_ticks
        return ChordState(
            self.source, self.live_chord, self.live_key, self.progression, origin_tick
        )

    # Changes

    def restore_state(self, state: ChordState) -> None:
        self.set_progression(state.progression, state.source, state.origin_tick, 0)
        self.live_chord, self.live_key = state.live_chord, state.live_key

    def clear_history(self) -> None:
        """Clear the history and the predictions. The live chord and the progression remain."""
        self._predictor.restart_history()
        self.spans, self._predictions, self.origin_tick = [], [], 0
        self.revision += 1

    def start_history(self, tick: int) -> None:
        """Begin a new history at `tick`, with the live chord as its first entry."""
        self.clear_history()
        self.loop_search_start_tick, self.is_chord_carried_over = 0, False
        if self.live_chord and not self.has_progression:
            self.set_live_chord(self.live_chord, max(tick, 0), self.live_key, self.source)

    def replace_history(
        self, tick: int, shift_ticks: int, changes: Sequence[tuple[int, Chord]]
    ) -> None:
        """Continue at `tick`, after the engine ticks moved by `shift_ticks`.

        `changes` are the (start tick, chord) of the live chords so far, in the new ticks.
        """
        origin_tick = self.origin_tick if shift_ticks else 0
        self._predictor.set_meter(self._transport.meter)  # its precedents are on the old ticks
        self.clear_history()
        self.origin_tick = origin_tick
        if not shift_ticks:
            self.loop_search_start_tick = 0
        elif self.loop_search_start_tick:
            self.loop_search_start_tick += shift_ticks
        if self.has_progression:
            return
        if not changes and self.live_chord:
            changes = [(tick, self.live_chord)]
        key, use_blues_scales = self.live_key, self._use_blues_scales
        for start_tick, chord in changes:
            self._predictor.add_chord(chord, max(0, min(start_tick, tick)), key)
        played_spans = self.played_spans
        self.spans = [
            AnalyzedChordSpan(*span, key, choose_scale(span.chord, key, None, use_blues_scales))
            for span in played_spans[-HISTORY_BARS:]
        ]
        self.live_chord_start_tick = played_spans[-1].start if played_spans else 0
        self._certain_end_tick = self.live_chord_start_tick + 1

    def clear_live_chord(self) -> None:
        """Forget the last chord of the previous piece."""
        if not self.has_progression:
            self.set_live_chord(None, 0, self.live_key, "hands")

    def shift_origin(self, shift_ticks: int) -> None:
        self.origin_tick += shift_ticks
        self.revision += 1

    def set_live_chord(
        self, chord: Chord | None, start_tick: int, key: Key, source: ChordSource
    ) -> None:
        """Make `chord` the live chord. It enters the history only while playing."""
        self.live_chord, self.live_key, self.source = chord, self.locked_key or key, source
        self.revision += 1
        if chord and self._transport.is_playing:
            self._predictor.add_chord(chord, start_tick, self.live_key)
            self.live_chord_start_tick = self.played_spans[-1].start
            if self.is_chord_carried_over:
                beat_ticks = self._transport.meter.beat_ticks
                self.loop_search_start_tick = round(start_tick / beat_ticks) * beat_ticks
        self.is_chord_carried_over = False

    def set_progression(
        self, progression: Progression, source: ChordSource, origin_tick: int, tick: int
    ) -> None:
        """Follow `progression` from `tick` on, aligned to `origin_tick`.

        If an empty progression replaces another while playing, the chord at `tick` becomes the
        live chord until the performer plays a new one.
        """
        chord, key = self.get_chord_and_key(tick)
        is_cleared = self.has_progression and not progression.spans
        self.progression, self.source, self.origin_tick = progression, source, origin_tick
        self.progression_revision += 1
        self._analyze_progression()
        if is_cleared:
            self.loop_search_start_tick = tick
            self.live_chord = None
            if chord and self._transport.is_playing:
                self.set_live_chord(chord, tick, key, source)
                self.is_chord_carried_over = True

    def apply_meter(self, keep_progression: bool = False) -> None:
        """Reset the predictor and rebuild a chart's spans for the transport's new meter."""
        meter = self._transport.meter
        self._predictor.set_meter(meter)
        if (chart := self.progression.chart) and not keep_progression:
            self.progression, self.source = Progression.from_chart(chart, meter), "chart"
            self._analyze_progression()

    def set_locked_key(self, key: Key | None) -> None:
        self.locked_key = key
        self.update_scales()

    def update_scales(self) -> None:
        """Reanalyze the chords after a change of the key lock or of the preset's scales."""
        self.live_key = self.locked_key or self.live_key
        self._analyze_progression()

    def _analyze_progression(self) -> None:
        spans, use_blues_scales = self.progression.spans, self._use_blues_scales
        chart = self.progression.chart
        key = self.locked_key or (chart.modal_key if chart else None)
        self._analyzed_progression = analyze_spans(spans, key, use_blues_scales) if spans else []
        self.revision += 1

    @property
    def _use_blues_scales(self) -> bool:
        return self._presets.active_preset.use_blues_scales

    # Building `spans`

    def update_spans(self, tick: int, end_tick: int, timeout_ticks: int) -> None:
        """Rebuild `spans` from `tick` to `end_tick`, keeping the history before it.

        A predicted change that has not been played is discarded `timeout_ticks` after its start
        if its confidence is below `MIN_LIKELY_CONFIDENCE`; otherwise after half a beat.
        """
        if self.has_progression:
            self._predictions = []
            future_spans = self._unroll_progression(tick, end_tick)
        else:
            future_spans = self._predict_spans(tick, end_tick, timeout_ticks)
        future_start = future_spans[0].start
        past_end = min(future_start, self._certain_end_tick)
        past_spans = [span for span in self.spans if span.start < past_end]
        if past_spans:
            oldest_tick = tick - HISTORY_BARS * self._transport.meter.bar_ticks
            past_start = max(oldest_tick, past_spans[0].start)
            past_spans = list(slice_harmony(past_spans, past_start, future_start))
        self.spans = past_spans + future_spans
        self._certain_end_tick = end_tick if self.has_progression else future_start + 1

    def _unroll_progression(self, tick: int, end_tick: int) -> list[AnalyzedChordSpan]:
        progression = self._analyzed_progression
        offset = self.get_progression_offset(tick)
        iteration_start = tick - offset
        index = find_span_index(progression, offset)
        spans: list[AnalyzedChordSpan] = []
        while not spans or spans[-1].end <= end_tick:
            span = progression[index]
            spans.append(span._replace(start=iteration_start + span.start))
            index += 1
            if index == len(progression):
                iteration_start, index = spans[-1].end, 0
        return spans

    def _predict_spans(
        self, tick: int, end_tick: int, timeout_ticks: int
    ) -> list[AnalyzedChordSpan]:
        predictions = self._predictor.predict_chords(tick, end_tick)  # the first is the live chord
        if len(predictions) > 1:
            next_change = predictions[1]
            is_overdue = next_change.start <= tick - timeout_ticks
            if is_overdue and next_change.confidence < MIN_LIKELY_CONFIDENCE:
                expiry_tick = next_change.start + self._transport.meter.beat_ticks // 2
                predictions = self._predictor.predict_chords(expiry_tick, end_tick)
        self._predictions = list(predictions[1:])

        key = self.find_vamp_key(tick) or self.live_key
        if predictions:
            current = predictions[0]
            start_tick = min(current.start, tick)  # an anticipated chord sounds before its beat
            spans = [ChordSpan(start_tick, current.end - start_tick, current.chord)]
            spans += (ChordSpan(each.start, each.length, each.chord) for each in self._predictions)
        else:  # assume the tonic, so that a phrase is ready when the first chord arrives
            chord = self.live_chord or build_diatonic_chord(key, 1)
            spans = [ChordSpan(tick, end_tick - tick, chord)]
        next_chords = [*(span.chord for span in spans[1:]), None]
        return [
            AnalyzedChordSpan(
                *span, key, choose_scale(span.chord, key, next_chord, self._use_blues_scales)
            )
            for span, next_chord in zip(spans, next_chords, strict=True)
        ]
