"""Real-time output of the synthesizer to an audio device.

The device requests one block of samples at a time. Each MIDI message is scheduled at its own
frame, a constant delay after its timestamp, so block boundaries add no jitter.
"""

import contextlib
import os
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from livecomp.audio.synth import Synth, precompute_tables
from livecomp.audio.timbres import SAMPLE_RATE, TRACK_TIMBRES
from livecomp.errors import UserError
from livecomp.filesystem import suppress_stderr
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_ON

BLOCK_MS = 8
BUFFERED_BLOCKS = 3  # the size of the device's buffer
DELIVERY_MARGIN_S = 0.003  # time allowed for a message to arrive from the engine process
LATENCY_WINDOW_S = 1.0  # window of the latency estimate, and so the rate at which it follows drift
MAX_LATENESS_S = 0.25  # later note-ons are dropped, so that a stall does not end in a burst
STALL_TIMEOUT_S = 2.0  # without a callback for this long, the device is reopened
MAX_QUEUED_MESSAGES = 8192

ALSA_DEVICE_DIRECTORY = Path("/dev/snd")

_BACKENDS = {
    "win32": ("WASAPI", "DSOUND", "WINMM"),
    "darwin": ("COREAUDIO",),
}.get(sys.platform, ("PULSEAUDIO", "ALSA", "JACK", "SNDIO", "OSS"))
NO_DEVICE_MESSAGE = (
    "No sound output was found, so the built-in synth is silent. Connect one"
    + (" and start PipeWire, PulseAudio or JACK" if "JACK" in _BACKENDS else "")
    + ", or send the notes to a synth with --out."
)
UNAVAILABLE_CARD_MESSAGE = (
    "A sound card was found but did not open, so the built-in synth is silent. Close the program "
    "that is using it, or join the audio group and log in again."
)


class _LatencySample(NamedTuple):
    time_s: float
    latency_s: float


def _is_note_on(message: Sequence[int]) -> bool:
    return len(message) == 3 and message[0] & MESSAGE_TYPE_MASK == NOTE_ON and message[2] != 0


def _list_alsa_playback_cards() -> list[int]:
    """Return the numbers of the cards that have audio output. A MIDI keyboard is a card too."""
    paths = ALSA_DEVICE_DIRECTORY.glob("pcmC*D*p")
    return sorted({int(path.name.removeprefix("pcmC").partition("D")[0]) for path in paths})


class BlockRenderer:
    """Renders timestamped MIDI messages to audio blocks.

    `render_block` may run on a different thread from the other methods.
    """

    def __init__(self) -> None:
        self._synth = Synth()
        # (timestamp in seconds, track, message), or None to stop all voices.
        self._queue: deque[tuple[float, str, Sequence[int]] | None] = deque()
        # A monotonic queue: the first sample is the maximum of the sliding window.
        self._latency_samples: deque[_LatencySample] = deque()
        self._is_muted = False
        self._gain = 1.0  # at the end of the previous block
        precompute_tables()

    def queue_message(self, time_s: float, track: str, message: Sequence[int]) -> None:
        if len(self._queue) >= MAX_QUEUED_MESSAGES:
            # The device has stalled. Clearing the queue loses note-offs, so stop the voices too.
            self._queue.clear()
            self._queue.append(None)
        if track in TRACK_TIMBRES:
            self._queue.append((time_s, track, message))

    def set_muted(self, is_muted: bool) -> None:
        """Ramp the gain to 0 or to 1 over the next block. The voices keep running."""
        self._is_muted = is_muted

    def render_block(self, now_s: float, frame_count: int) -> bytes:
        """Return the next `frame_count` stereo frames, as interleaved 32-bit floats."""
        synth = self._synth
        block_end_s = (synth.frame + frame_count) / SAMPLE_RATE
        latency_s = self._update_latency(now_s, block_end_s - now_s)
        for _ in range(len(self._queue)):
            if (entry := self._queue.popleft()) is None:
                synth.stop_all_voices()
                continue
            time_s, track, message = entry
            if not (_is_note_on(message) and now_s - time_s > MAX_LATENESS_S):
                stream_time_s = min(time_s, now_s) + DELIVERY_MARGIN_S + latency_s
                synth.handle_message(round(stream_time_s * SAMPLE_RATE), track, message)
        samples = synth.render(frame_count)
        gain = 0.0 if self._is_muted else 1.0
        if gain != 1 or self._gain != 1:
            samples *= np.linspace(self._gain, gain, frame_count, dtype=np.float32)[:, None]
        self._gain = gain
        return samples.tobytes()

    def _update_latency(self, now_s: float, latency_s: float) -> float:
        """Record `latency_s`, the stream time minus the clock time, and return its recent maximum.

        A device callback can be late but never early, so the maximum is steady, and a message
        scheduled with it never falls in a block that has already been rendered.
        """
        samples = self._latency_samples
        while samples and samples[-1].latency_s <= latency_s:
            samples.pop()
        samples.append(_LatencySample(now_s, latency_s))
        while (
            samples[0].time_s < now_s - LATENCY_WINDOW_S
            or samples[0].latency_s > latency_s + MAX_LATENESS_S
        ):
            samples.popleft()
        return samples[0].latency_s


class AudioOutput:
    """The synthesizer on the default audio device. Raises UserError if no device opens.

    Blocks are rendered on the device's thread, which needs the GIL, so use this class in a process
    that is otherwise idle. `send_message` and `set_muted` never block.
    """

    def __init__(self) -> None:
        self.backend_name = ""
        self._renderer = BlockRenderer()
        self._device: Any = None  # a miniaudio.PlaybackDevice while open
        self._last_callback_s = 0.0
        self._open_device()

    def send_message(self, track: str, message: Sequence[int], time_s: float | None = None) -> None:
        """Play `message`, which was due at `time_s` on `time.perf_counter` (default: now)."""
        due_s = time.perf_counter() if time_s is None else time_s
        self._renderer.queue_message(due_s, track, message)

    def set_muted(self, is_muted: bool) -> None:
        self._renderer.set_muted(is_muted)

    def reopen_if_stalled(self) -> str | None:
        """Reopen a stalled or lost device; return the error message if that fails.

        Call this every second or two.
        """
        if self._device and time.perf_counter() - self._last_callback_s < STALL_TIMEOUT_S:
            return None
        self._close_device()
        try:
            self._open_device()
        except UserError as error:
            return str(error)
        return None

    def close(self) -> None:
        """Fade out, to avoid a click, and close the device. Blocks until the buffer has played."""
        if self._device:
            self.set_muted(True)
            time.sleep((BUFFERED_BLOCKS + 2) * BLOCK_MS / 1000)
        self._close_device()

    def _close_device(self) -> None:
        if self._device:
            with suppress_stderr():
                self._device.close()
            self._device = None

    def _open_device(self) -> None:
        """Try each backend in turn, and then each ALSA card.

        miniaudio's own selection stops at the first backend that loads, even if it has no device,
        and otherwise selects the silent Null backend. ALSA's default is card 0, which may be a
        MIDI keyboard.
        """
        if any(map(self._try_backend, _BACKENDS)):
            return
        cards = _list_alsa_playback_cards()
        if "ALSA_CARD" not in os.environ:  # otherwise the user has chosen a card
            for card in cards:
                os.environ["ALSA_CARD"] = str(card)
                try:
                    if self._try_backend("ALSA"):
                        return
                finally:
                    del os.environ["ALSA_CARD"]
        raise UserError(UNAVAILABLE_CARD_MESSAGE if cards else NO_DEVICE_MESSAGE)

    def _try_backend(self, backend: str) -> bool:
        """Start the default device of `backend`. Return whether that succeeded."""
        try:
            import miniaudio
        except (ImportError, OSError) as error:
            raise UserError(f"The sound library did not load ({error}). Reinstall it.") from error
        with suppress_stderr(), contextlib.suppress(miniaudio.MiniaudioError):
            self._device = miniaudio.PlaybackDevice(
                miniaudio.SampleFormat.FLOAT32,
                sample_rate=SAMPLE_RATE,
                buffersize_msec=BLOCK_MS,
                callback_periods=BUFFERED_BLOCKS,
                backends=[miniaudio.Backend[backend]],
                app_name="livecomp-sound",
            )
            if self._device.backend.lower() != "null":
                self._start_device()
                return True
        self._close_device()
        return False

    def _start_device(self) -> None:
        blocks = self._generate_blocks()
        next(blocks)  # miniaudio requires a generator that has been started
        self._device.start(blocks)
        self.backend_name = self._device.backend
        self._last_callback_s = time.perf_counter()

    def _generate_blocks(self) -> Generator[bytes, int, None]:
        """The device's callback: it sends a frame count and receives that many frames."""
        frame_count = yield b""
        while True:
            self._last_callback_s = time.perf_counter()
            frame_count = yield self._renderer.render_block(self._last_callback_s, frame_count)
