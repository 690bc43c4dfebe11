"""Renders a Score to a WAV file with the built-in synthesizer."""

import heapq
import struct
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from livecomp.audio.drum_kit import GENERAL_MIDI_KIT
from livecomp.audio.drum_samples import count_drum_frames
from livecomp.audio.synth import TAIL_FRAMES, Synth
from livecomp.audio.timbres import MAX_BLOCK_FRAMES, SAMPLE_RATE, TRACK_TIMBRES
from livecomp.errors import UserError
from livecomp.filesystem import write_atomically
from livecomp.midi_protocol import (
    CONTROL_CHANGE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    PITCH_BEND,
    SUSTAIN,
)
from livecomp.theory.score import Part, Score
from livecomp.timing.tempo import TempoMap

MAX_DURATION_MINUTES = 60

_PCM_FORMAT, _STEREO, _BITS_PER_SAMPLE = 1, 2, 16
_BYTES_PER_FRAME = _STEREO * _BITS_PER_SAMPLE // 8
_MAX_SAMPLE = 32767
_NOTE_OFF_ORDER, _CONTROL_ORDER, _NOTE_ON_ORDER = range(3)


class _TimedMessage(NamedTuple):
    tick: int
    order: int  # among the messages of the same tick
    track: str
    message: tuple[int, ...]


_get_sort_key = attrgetter("tick", "order")


def check_wav_duration(score: Score, end_tick: int) -> None:
    """Raise UserError if `end_tick`, at the tempos of `score`, is too late for a WAV file."""
    duration_s = TempoMap(score.tempos).tick_to_seconds(end_tick)
    if duration_s > MAX_DURATION_MINUTES * 60:
        raise UserError(
            f"The music lasts {duration_s / 60:.0f} minutes, and a WAV file is limited to "
            f"{MAX_DURATION_MINUTES}. Ask for fewer bars, or write a .mid file."
        )


def render_wav(score: Score, path: Path) -> None:
    """Write `score` from tick 0 to `path`, as 16-bit stereo at 48 kHz.

    A pitched part whose name is not in `TRACK_TIMBRES` gets the timbre of the Chords track.
    """
    tempo_map = TempoMap(score.tempos)
    duration_s = tempo_map.tick_to_seconds(score.end)
    check_wav_duration(score, score.end)
    frame_count = round(duration_s * SAMPLE_RATE) + _count_tail_frames(score)
    blocks = _render_blocks(score, tempo_map, frame_count)
    write_atomically(path, chain([_build_header(frame_count)], blocks))


def _count_tail_frames(score: Score) -> int:
    """Return the frames after the last note-off by which every sound of `score` has decayed."""
    pitches = {note.pitch for part in score.parts if part.is_drums for note in part.notes}
    sounds = (sound for pitch, sound in GENERAL_MIDI_KIT.items() if pitch in pitches)
    return max([TAIL_FRAMES, *map(count_drum_frames, sounds)])


def _build_header(frame_count: int) -> bytes:
    """Return the RIFF header. The `wave` module cannot be used: it needs a seekable file."""
    data_size = _BYTES_PER_FRAME * frame_count
    format_fields = struct.pack(
        "<HHIIHH",
        _PCM_FORMAT,
        _STEREO,
        SAMPLE_RATE,
        _BYTES_PER_FRAME * SAMPLE_RATE,
        _BYTES_PER_FRAME,
        _BITS_PER_SAMPLE,
    )
    format_chunk = b"fmt " + struct.pack("<I", len(format_fields)) + format_fields
    chunks = b"WAVE" + format_chunk + b"data" + struct.pack("<I", data_size)
    return b"RIFF" + struct.pack("<I", len(chunks) + data_size) + chunks


def _render_blocks(score: Score, tempo_map: TempoMap, frame_count: int) -> Iterator[bytes]:
    """Yield `frame_count` frames of PCM data, one block at a time."""
    synth, end_tick = Synth(), score.end

    def render_pcm(block_frames: int) -> bytes:
        return np.rint(synth.render(block_frames) * _MAX_SAMPLE).astype("<i2").tobytes()

    drum_parts = (part for part in score.parts if part.is_drums)
    parts = (_build_messages(part, end_tick) for part in (*score.pitched_parts, *drum_parts))
    for tick, _, track, message in heapq.merge(*parts, key=_get_sort_key):
        frame = min(round(tempo_map.tick_to_seconds(tick) * SAMPLE_RATE), frame_count)
        while synth.frame + MAX_BLOCK_FRAMES <= frame:
            yield render_pcm(MAX_BLOCK_FRAMES)
        synth.handle_message(frame, track, message)
    while synth.frame < frame_count:
        yield render_pcm(min(MAX_BLOCK_FRAMES, frame_count - synth.frame))


def _build_messages(part: Part, end_tick: int) -> list[_TimedMessage]:
    """Return the sorted MIDI messages of `part`. The sustain pedal is released at `end_tick`."""
    track = part.name if part.name in TRACK_TIMBRES else "Chords"
    if part.is_drums and TRACK_TIMBRES[track] is not GENERAL_MIDI_KIT:
        track = "Drums"
    messages = [
        _TimedMessage(tick, _CONTROL_ORDER, track, (CONTROL_CHANGE | part.channel, number, value))
        for tick, number, value in part.controls
        if tick < end_tick
    ]
    messages += (
        _TimedMessage(tick, _CONTROL_ORDER, track, (PITCH_BEND | part.channel, *message[1:]))
        for tick, message in part.expression
        if message[0] & MESSAGE_TYPE_MASK == PITCH_BEND
    )
    pedal_up = (CONTROL_CHANGE | part.channel, SUSTAIN, 0)
    messages.append(_TimedMessage(end_tick, _CONTROL_ORDER, track, pedal_up))
    next_start_by_pitch: dict[int, int] = {}
    for start, length, pitch, velocity in sorted(part.notes, reverse=True):
        end = start + max(length, 1)
        # Omit a note-off that would cut short the next note of the same pitch.
        if end <= next_start_by_pitch.get(pitch, end):
            note_off = (NOTE_OFF | part.channel, pitch, 0)
            messages.append(_TimedMessage(end, _NOTE_OFF_ORDER, track, note_off))
        note_on = (NOTE_ON | part.channel, pitch, velocity)
        messages.append(_TimedMessage(start, _NOTE_ON_ORDER, track, note_on))
        next_start_by_pitch[pitch] = start
    return sorted(messages, key=_get_sort_key)
