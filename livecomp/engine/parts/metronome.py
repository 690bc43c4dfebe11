"""The metronome click and the count-in."""

from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import Part, PlaybackStep
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH

CLICK_ROUTE = Route("Click", channel=9)  # the General MIDI percussion channel
CLICK_LENGTH_TICKS = TICKS_PER_SIXTEENTH // 2
DOWNBEAT_PITCH, DOWNBEAT_VELOCITY = 76, 100  # high wood block
BEAT_PITCH, BEAT_VELOCITY = 77, 70  # low wood block


class Metronome(Part):
    """Clicks on each beat of a count-in, and on every beat if the click is enabled."""

    tracks = ("Click",)

    def send_due_messages(self, step: PlaybackStep) -> None:
        state, tick = self._state, step.beat_tick
        if tick is None or tick < step.min_note_tick:
            return
        is_count_in = tick < 0 and not state.transport.is_following
        if not (is_count_in or state.devices.settings.click):
            return
        if tick % state.transport.meter.bar_ticks == 0:
            pitch, velocity = DOWNBEAT_PITCH, DOWNBEAT_VELOCITY
        else:
            pitch, velocity = BEAT_PITCH, BEAT_VELOCITY
        state.output.start_note(CLICK_ROUTE, tick, pitch, velocity, tick + CLICK_LENGTH_TICKS)
