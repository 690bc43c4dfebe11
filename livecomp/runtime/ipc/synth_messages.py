"""The messages between the engine process and the synth process."""

from collections.abc import Sequence

from livecomp.engine.events import Track
from livecomp.runtime.ipc.messages import Message, WorkerError


class PlayMidi(Message, frozen=True):
    """(track, MIDI message) pairs that the engine sent at `sent_s` on `time.perf_counter`."""

    sent_s: float
    messages: Sequence[tuple[Track, tuple[int, ...]]]


class SetMute(Message, frozen=True):
    """Mute or unmute the audio output."""

    is_muted: bool


class SynthReady(Message, frozen=True):
    """The audio device is open, for the first time or again after a `WorkerError`."""

    backend_name: str = ""


EngineToSynth = PlayMidi | SetMute
SynthToEngine = SynthReady | WorkerError
