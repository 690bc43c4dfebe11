"""Section slots, each of which holds a chord loop and its phrase, and the switch between them."""

from typing import NamedTuple

from livecomp.engine.resume_state import SectionSlots, SongSection
from livecomp.engine.sequencer import Sequencer
from livecomp.engine.snapshot import SECTION_NAMES, SlotStatus
from livecomp.engine.state import EngineState
from livecomp.timing.ticks import round_down_to_multiple


class _PendingSwitch(NamedTuple):
    section: SongSection
    slot_index: int | None  # None for a kept phrase
    tick: int


class SectionSwitcher:
    """Owns the slots. A slot is active until other chords replace its own.

    The active slot stores each phrase that is frozen over its chords, so edits are kept.
    """

    def __init__(self, state: EngineState, sequencer: Sequencer) -> None:
        self.slots: list[SongSection | None] = [None] * len(SECTION_NAMES)
        self._state = state
        self._sequencer = sequencer
        self._loop = sequencer.melody.loop
        self._active_index: int | None = None
        self._pending: _PendingSwitch | None = None
        self._seen_loop_revision = 0

    def get_statuses(self) -> tuple[SlotStatus, ...]:
        statuses: list[SlotStatus] = ["stored" if slot else "empty" for slot in self.slots]
        if self._active_index is not None:
            statuses[self._active_index] = "active"
        if self._pending and self._pending.slot_index is not None:
            statuses[self._pending.slot_index] = "next"
        return tuple(statuses)

    def export_slots(self) -> SectionSlots:
        return SectionSlots(tuple(self.slots), self._active_index)

    def restore_slots(self, saved: SectionSlots) -> None:
        self.slots[: len(saved.slots)] = saved.slots
        self._active_index = saved.active_index

    def store_section(self, slot_index: int) -> None:
        """Store the current progression and the frozen loop, which must both exist."""
        chords = self._state.chords
        phrase = self._loop.get_segment_from(chords.origin_tick)
        meter = self._state.transport.meter
        self.slots[slot_index] = SongSection(chords.progression, chords.source, phrase, meter)
        self._active_index, self._seen_loop_revision = slot_index, self._loop.revision

    def clear_slot(self, slot_index: int) -> None:
        self.slots[slot_index] = None
        if self._active_index == slot_index:
            self._active_index = None
        if self._pending and self._pending.slot_index == slot_index:
            self._pending = None

    def schedule_switch(self, section: SongSection, slot_index: int | None) -> None:
        """Begin `section` at the next bar line. The transport must be playing."""
        self._pending = _PendingSwitch(section, slot_index, self._state.transport.next_bar_tick)

    def begin_section(self, section: SongSection, slot_index: int | None, tick: int) -> None:
        """Play `section` from the bar line at `tick`, or from the next start if stopped."""
        # A chord loop is dropped while the transport is stopped; a chart is not.
        source = section.source if self._state.transport.is_playing else "chart"
        tick = self._sequencer.begin_progression(section.progression, source, section.meter, tick)
        self._loop.play_segment(section.phrase, tick)
        self._active_index, self._seen_loop_revision = slot_index, self._loop.revision
        self._pending = None

    def update_sections(self, now_s: float) -> None:
        """Track the active slot, and switch if that is due. Call it before the parts send."""
        if self._active_index is not None:
            self._update_active_slot(self._active_index)
        if not (pending := self._pending):
            return
        transport = self._state.transport
        if not transport.is_playing:
            self._pending = None
            return
        # The engine ticks may have been relabeled since the switch was scheduled.
        tick = min(pending.tick, transport.next_bar_tick)
        bar_tick = round_down_to_multiple(
            transport.get_output_tick(now_s), transport.meter.bar_ticks
        )
        if bar_tick >= max(tick, 0):
            self.begin_section(pending.section, pending.slot_index, bar_tick)
        else:
            self._pending = pending._replace(tick=tick)

    def _update_active_slot(self, slot_index: int) -> None:
        section, loop, chords = self.slots[slot_index], self._loop, self._state.chords
        assert section
        if chords.progression != section.progression:
            self._active_index = None
            if loop.revision == self._seen_loop_revision:  # the phrase belongs to the old chords
                loop.release_loop()
        elif loop.revision != self._seen_loop_revision:
            self._seen_loop_revision = loop.revision
            if loop.segment and loop.audition_index is None:
                phrase = loop.get_segment_from(chords.origin_tick)
                self.slots[slot_index] = section._replace(phrase=phrase)
