"""The owner of the position in the form, the intensity and the swing, which all parts share."""

from bisect import bisect_left
from typing import NamedTuple

from livecomp.engine.arc import FULL_ARC_BARS, EnergyTracker, compute_arc_offset
from livecomp.engine.chord_timeline import ChordTimeline
from livecomp.engine.input.input_state import InputState
from livecomp.engine.live_form import LiveForm
from livecomp.engine.preset_state import PresetState
from livecomp.engine.transport import Transport
from livecomp.melody.expression import compute_swing_ticks
from livecomp.theory.form import SECTION_BARS, ChartForm, sample_bar_chords
from livecomp.timing.ticks import round_up_to_multiple

MAX_ARC_BARS = 128
ARC_CHORUS_COUNT = 4  # of each arc, while the length of the performance is unknown
REVISED_BAR_COUNT = 2  # a late recognition can still change the chords of this many past bars
INTENSITY_OFFSET_BY_THEME = {"intro": -0.15, "verse": -0.05, "chorus": 0.15, "outro": -0.15}


class FormPosition(NamedTuple):
    """The section at some tick. Its bounds are engine ticks; the next one starts at `end_tick`."""

    label: str
    start_tick: int
    end_tick: int
    chorus_number: int  # from 1
    theme: str  # see `FormSection`
    is_loop: bool  # the section continues a chord loop, so its theme is not from the chart


class SongForm:
    """Follows a progression's labels and repeats, or else the returning chords of live play.

    Every query is valid in both modes and for future ticks. In bass mode with no progression,
    sections have SECTION_BARS bars.
    """

    def __init__(
        self,
        transport: Transport,
        presets: PresetState,
        chords: ChordTimeline,
        performer_input: InputState,
    ) -> None:
        self.end_tick: int | None = None  # of the performance, if it was known from the start
        self._transport = transport
        self._presets = presets
        self._chords = chords
        self._input = performer_input
        self._energy = EnergyTracker()
        self._live_form = LiveForm()
        self._chart_form: ChartForm | None = None
        self._analyzed_progression = chords.progression
        self._energy_bar = 0
        self._seen_spans: object = None

    # Queries

    def get_position(self, tick: int) -> FormPosition:
        bar = max(0, self._chords.get_bar_index(tick))
        if chart_form := self._get_chart_form():
            section, chorus_index = chart_form.get_section(bar), bar // chart_form.chorus_bars
        else:
            section = self._live_form.get_section(bar)
            chorus_index = self._live_form.get_chorus_index(bar)
        return FormPosition(
            section.label,
            self._chords.get_bar_tick(section.first_bar),
            self._chords.get_bar_tick(section.end_bar),
            chorus_index + 1,
            section.theme,
            is_loop=section.loop_index > 0,
        )

    def get_intensity(self, tick: int) -> float:
        """Return the intensity knob plus the planned offset and the energy, from 0 to 1."""
        knob_position = self._presets.active.knobs.intensity
        return min(max(knob_position + self.get_planned_offset(tick) + self.energy_offset, 0), 1)

    def get_planned_offset(self, tick: int) -> float:
        """Return the intensity offset of the arc and of the section's label."""
        bar_ticks = self._chords.main_meter.bar_ticks
        bar = max(0, tick - self._chords.origin_tick) / bar_ticks
        chart_form = self._get_chart_form()
        if self.end_tick:
            arc_offset = compute_arc_offset(bar, self.end_tick / bar_ticks)
        elif chart_form:
            arc_bars = min(ARC_CHORUS_COUNT * chart_form.chorus_bars, MAX_ARC_BARS)
            arc_offset = compute_arc_offset(bar, max(arc_bars, FULL_ARC_BARS))
        else:  # only the sparse start is planned; then the performer leads
            return min(0.0, compute_arc_offset(min(bar, FULL_ARC_BARS / 2), FULL_ARC_BARS))
        return arc_offset + INTENSITY_OFFSET_BY_THEME.get(self.get_position(tick).theme, 0.0)

    @property
    def energy_offset(self) -> float:
        """The intensity offset from the performer's playing. It changes at bar lines."""
        return self._energy.offset

    @property
    def swing_ticks(self) -> int:
        """The delay of an off-beat eighth."""
        transport = self._transport
        return compute_swing_ticks(transport.meter, transport.bpm, self._presets.active.knobs.swing)

    def _get_chart_form(self) -> ChartForm | None:
        progression, meter = self._chords.progression, self._chords.main_meter
        if progression is not self._analyzed_progression:
            self._analyzed_progression, self._chart_form = progression, None
            self._live_form = LiveForm()
            if spans := progression.spans:
                bar_starts = progression.bar_starts or range(0, spans[-1].end, meter.bar_ticks)
                bars = [sample_bar_chords(spans, meter, start) for start in bar_starts]
                labels = {
                    bisect_left(bar_starts, tick): label for tick, label in progression.labels
                }
                self._chart_form = ChartForm(bars, labels)
        return self._chart_form

    # Changes

    def set_end_tick(self, end_tick: int) -> None:
        self.end_tick = end_tick

    def clear_performance(self) -> None:
        self.end_tick, self._energy_bar, self._seen_spans = None, 0, None
        self._energy, self._live_form = EnergyTracker(), LiveForm()

    def update_form(self, now_s: float) -> None:
        """Measure the energy of a finished bar, and find the sections of new live chords."""
        chart_form = self._get_chart_form()
        if not self._transport.is_playing:
            return
        tick, bar_ticks = max(0, self._transport.get_tick(now_s)), self._transport.meter.bar_ticks
        if (bar := tick // bar_ticks) != self._energy_bar:
            self._energy_bar = bar
            notes = self._input.get_recent_notes(tick)
            self._energy.add_bar([note for note in notes if note.start // bar_ticks == bar - 1])
        if not chart_form and self._presets.mode == "melody" and self._chords.spans:
            self._update_live_form(tick)

    def _update_live_form(self, tick: int) -> None:
        spans, meter, origin = self._chords.spans, self._transport.meter, self._chords.origin_tick
        if spans == self._seen_spans:
            return
        self._seen_spans = spans
        current_bar = max(0, (tick - origin) // meter.bar_ticks)
        known_ticks = round_up_to_multiple(spans[-1].end - origin, meter.bar_ticks)
        end_bar = min(known_ticks // meter.bar_ticks, current_bar + SECTION_BARS + 1)
        bars = {
            bar: sample_bar_chords(spans, meter, origin + bar * meter.bar_ticks)
            for bar in range(max(0, current_bar - REVISED_BAR_COUNT), end_bar)
        }
        self._live_form.update_bars(bars, current_bar)
