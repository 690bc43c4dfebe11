"""Exports a `ResumeState` from one engine, and restores it into another."""

from collections.abc import Sequence

from msgspec.structs import asdict

from livecomp.engine.components import EngineComponents
from livecomp.engine.parts.clock_sender import CLOCK_ROUTE
from livecomp.engine.resume_state import ResumeState
from livecomp.engine.transport import Transport, TransportState
from livecomp.midi_protocol import (
    CLOCK_CONTINUE,
    CLOCK_PULSE,
    CLOCK_START,
    CLOCK_STOP,
    SONG_POSITION,
)
from livecomp.timing.clock_follower import TICKS_PER_PULSE
from livecomp.timing.tempo import DEFAULT_BPM, Tempo
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH

MAX_OUTAGE_S = 20.0  # since the anchor of the song clock; a longer one pauses the song


def export_song_clock(transport: Transport, now_s: float) -> Tempo:
    """Return the mapping from time to song ticks. A steady internal one changes once per bar."""
    if not transport.is_playing:
        return Tempo(DEFAULT_BPM)
    if transport.clock_follower:
        return transport.clock_follower.tempo
    tick = transport.get_tick(now_s)
    bar_tick = tick - tick % transport.meter.bar_ticks
    song_tick = bar_tick - transport.song_offset_ticks
    return Tempo(transport.bpm, song_tick, transport.tick_to_seconds(bar_tick))


def export_resume_state(engine: EngineComponents, now_s: float) -> ResumeState:
    state, melody = engine.state, engine.sequencer.melody
    transport, presets = state.transport, state.presets
    bpm = round(transport.bpm) if transport.is_following else transport.bpm
    return ResumeState(
        preset_name=presets.active.entry.name,
        knobs=presets.active.knobs,
        mode=presets.mode,
        bpm=state.capture.external_bpm or bpm,  # does not change on every pulse or onset
        is_tempo_explicit=transport.is_tempo_explicit,
        meter=transport.meter,
        transport_state=transport.state,
        song_clock=export_song_clock(transport, now_s),
        transposition=state.output.transposition,
        locked_key=state.chords.locked_key,
        chords=state.chords.export_state(),
        frozen_loop=melody.loop.export_loop(),
        trading_turns=melody.trading.export_turns(),
        sections=engine.sections.export_slots(),
        follow=transport.follow,
        is_following=transport.is_following,
        is_meter_explicit=transport.is_meter_explicit,
    )


def restore_resume_state(
    engine: EngineComponents, now_s: float, saved: ResumeState
) -> "ClockRejoiner | None":
    """Apply `saved` to an engine that has not played yet.

    Playback continues where the song clock is now, because the performer has kept playing. On an
    external clock that takes pulses, so the returned object must be given the MIDI input.
    """
    state, sequencer = engine.state, engine.sequencer
    transport, presets = state.transport, state.presets

    entry = presets.find_entry(saved.preset_name)
    if entry and entry != presets.active.entry:
        sequencer.preset_switcher.select_preset(now_s, entry)
    for knob_name, position in asdict(saved.knobs).items():
        sequencer.preset_switcher.set_knob(knob_name, position)
    if saved.mode != presets.mode:
        sequencer.preset_switcher.toggle_mode(0)
    sequencer.set_meter(now_s, saved.meter)
    transport.restore_tempo(now_s, saved.bpm, saved.is_tempo_explicit)
    transport.set_following(saved.follow, saved.is_tempo_explicit)
    transport.set_meter_explicit(saved.is_meter_explicit)
    state.output.set_transposition(saved.transposition)
    state.chords.set_locked_key(saved.locked_key)
    state.chords.restore_state(saved.chords)
    engine.sections.restore_slots(saved.sections)
    was_playing = saved.transport_state is TransportState.PLAYING
    if was_playing and transport.can_start_itself:
        _resume_internal_clock(engine, now_s, saved.song_clock)
    _restore_origins(engine, saved)
    if saved.is_following and transport.is_playing:
        engine.follower.resume_following(now_s)
    if was_playing and transport.is_clock_external:
        return ClockRejoiner(engine, saved)
    return None


def _resume_internal_clock(engine: EngineComponents, now_s: float, clock: Tempo) -> None:
    if engine.state.devices.settings.send_clock:  # a running receiver ignores Song Position
        engine.state.output.send_message(CLOCK_ROUTE, CLOCK_STOP)
    if 0 <= now_s - clock.origin_s <= MAX_OUTAGE_S:
        tick = int(clock.seconds_to_tick(now_s))
        engine.sequencer.start_playback(clock.tick_to_seconds(tick), tick)
    else:
        engine.sequencer.start_playback(now_s, int(clock.origin_tick))


def _restore_origins(engine: EngineComponents, saved: ResumeState) -> None:
    """Restore all that is aligned to a song tick. Starting playback resets those ticks to 0."""
    chords, melody = engine.state.chords, engine.sequencer.melody
    chords.shift_origin(saved.chords.origin_tick - chords.origin_tick)
    if saved.frozen_loop:
        melody.loop.restore_loop(saved.frozen_loop)
    if saved.trading_turns:
        melody.trading.set_turn_bars(*saved.trading_turns)


class ClockRejoiner:
    """Resumes on an external clock that kept running, and so will not send Start again.

    The saved song clock gives the position of each pulse. At the first pulse on a sixteenth note,
    the follower is given the Song Position and Continue that the sender would send there.
    """

    def __init__(self, engine: EngineComponents, saved: ResumeState) -> None:
        self.is_finished = False
        self._engine = engine
        self._saved = saved
        self._clock: Tempo | None = saved.song_clock  # None once the sender has given a position

    def handle_midi(self, now_s: float, data: Sequence[int]) -> bool:
        """Return True if `data` was consumed; otherwise the engine must handle it as usual."""
        status, transport = data[0] if data else None, self._engine.state.transport
        if status in (CLOCK_START, CLOCK_STOP) or transport.is_playing:
            self.is_finished = True
        elif status == SONG_POSITION:
            self._clock = None
        elif status == CLOCK_PULSE:
            return self._handle_pulse(now_s)
        return False

    def _handle_pulse(self, now_s: float) -> bool:
        sequencer = self._engine.sequencer
        if self._clock:
            tick = round(self._clock.seconds_to_tick(now_s) / TICKS_PER_PULSE) * TICKS_PER_PULSE
            sixteenths, remainder_ticks = divmod(tick, TICKS_PER_SIXTEENTH)
            if remainder_ticks or tick < 0:
                return False
            position = SONG_POSITION, sixteenths & 0x7F, sixteenths >> 7
            sequencer.handle_clock_message(now_s, position)
        sequencer.handle_clock_message(now_s, (CLOCK_CONTINUE,))
        sequencer.handle_clock_message(now_s, (CLOCK_PULSE,))
        _restore_origins(self._engine, self._saved)
        self.is_finished = True
        return True
