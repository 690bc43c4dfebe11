"""The synthesizer's output stages: early reflections and a limiter."""

import numpy as np

from livecomp.audio.timbres import SAMPLE_RATE, Samples

# (delay in frames, gain) of each reflection, for the left and the right channel.
REFLECTIONS = (
    ((1117, 0.11), (3001, -0.08), (6089, 0.05)),
    ((1583, -0.11), (3877, 0.08), (7331, -0.05)),
)
MAX_DELAY_FRAMES = max(delay for channel in REFLECTIONS for delay, _ in channel)

LIMITER_THRESHOLD = 0.85
LIMITER_CEILING = 0.98
LIMITER_ATTACK_FRAMES = 96
LIMITER_RELEASE_PER_S = 0.25  # gain recovered per second


class EarlyReflections:
    """Turns a mono signal into stereo by adding different quiet echoes to each channel."""

    def __init__(self) -> None:
        self._history = np.zeros(MAX_DELAY_FRAMES, np.float32)

    def mix_into(self, block: Samples, signal: Samples, dry_signal: Samples) -> None:
        """Write `signal` with its reflections, plus `dry_signal` without any, to `block`.

        `block` has shape (frame, channel); the signals have shape (frame,).
        """
        frame_count = len(block)
        delay_line = np.concatenate((self._history, signal))
        self._history = delay_line[frame_count:]
        for channel, reflections in enumerate(REFLECTIONS):
            output = signal + dry_signal
            for delay_frames, gain in reflections:
                start = MAX_DELAY_FRAMES - delay_frames
                output += gain * delay_line[start : start + frame_count]
            block[:, channel] = output


class Limiter:
    """Reduces the gain quickly on peaks, restores it slowly, and soft-clips any overshoot."""

    def __init__(self) -> None:
        self._gain = 1.0

    def process_block(self, block: Samples) -> None:
        """Limit `block`, of shape (frame, channel), in place to +/- `LIMITER_CEILING`."""
        peak = max(float(block.max()), -float(block.min()))
        if peak <= LIMITER_THRESHOLD and self._gain == 1:
            return
        frame_count = len(block)
        gain = min(
            LIMITER_THRESHOLD / max(peak, LIMITER_THRESHOLD),
            self._gain + LIMITER_RELEASE_PER_S * frame_count / SAMPLE_RATE,
        )
        ramp_frames = min(LIMITER_ATTACK_FRAMES, frame_count) if gain < self._gain else frame_count
        ramp = np.interp(np.arange(frame_count), (-1, ramp_frames - 1), (self._gain, gain))
        block *= ramp[:, None]
        self._gain = gain

        headroom = LIMITER_CEILING - LIMITER_THRESHOLD
        is_over = np.abs(block) > LIMITER_THRESHOLD
        excess = (np.abs(block[is_over]) - LIMITER_THRESHOLD) / headroom
        block[is_over] = np.sign(block[is_over]) * (LIMITER_THRESHOLD + headroom * np.tanh(excess))
