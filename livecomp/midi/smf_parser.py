"""Parses the bytes of a Standard MIDI File (SMF) into mido tracks.

mido parses the events. This module validates the chunks, and repairs what mido would misread.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from io import BytesIO
from typing import Any, NamedTuple

import mido
from mido.midifiles import meta

from livecomp.midi_protocol import MIN_SYSTEM_STATUS

MAX_TRACKS = 1024
MAX_REPARSED_BYTES = 2**21  # of a file, to repair running status after SysEx messages

_CHUNK_HEADER = struct.Struct(">4sL")  # chunk type, body size
_FILE_HEADER = struct.Struct(">HHH")  # SMF type, track count, time division
_SINGLE_TRACK_HEADER = _CHUNK_HEADER.pack(b"MThd", _FILE_HEADER.size) + _FILE_HEADER.pack(0, 1, 1)
_SMPTE_DIVISION_FLAG = 0x8000
_MIN_STATUS = 0x80
_META_STATUS = 0xFF
_END_OF_TRACK = b"\xff\x2f\x00"
_SYSEX_STATUSES = (0xF0, 0xF7)
_RMID_PREFIX = re.compile(rb"RIFF.{4}RMIDdata.{4}", re.DOTALL)
_BYTE_AFTER_DELTA_TIME = re.compile(rb"[\x80-\xff]*[\x00-\x7f](.)", re.DOTALL)
# mido reads a variable-length quantity of any length, in quadratic time. No text event has this
# many consecutive bytes with the high bit set.
_OVERLONG_QUANTITY = re.compile(rb"(?<![\x80-\xff])[\x80-\xff]{8192}")


class MidiFileError(Exception):
    """The file cannot be read correctly. The message follows the file name: "is empty"."""


class _Chunk(NamedTuple):
    chunk_type: bytes
    declared_size: int
    body: bytes


class _EventOffsetRecorder(BytesIO):
    """Records the offset of each event: mido calls `tell` before it reads one."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.event_offsets: list[int] = []

    def tell(self) -> int:
        self.event_offsets.append(offset := BytesIO.tell(self))
        return offset


@cache
def register_meta_specs() -> None:
    """Make mido keep the delta time of unknown meta events and accept malformed known ones.

    This changes mido's global tables, once per process.
    """
    known = {spec.type_byte for name, spec in vars(meta).items() if name.startswith("MetaSpec_")}
    for type_byte in set(range(256)) - known:
        bases = (meta.MetaSpec_sequencer_specific,)  # it keeps the data as raw bytes
        meta.add_meta_spec(type(f"MetaSpec_unknown_{type_byte}", bases, {"type_byte": type_byte}))
    _register_lenient_spec(meta.MetaSpec_set_tempo, tempo=0)
    _register_lenient_spec(meta.MetaSpec_time_signature, numerator=0, denominator=0)
    _register_lenient_spec(meta.MetaSpec_key_signature)
    _register_lenient_spec(meta.MetaSpec_smpte_offset)
    _register_lenient_spec(meta.MetaSpec_sequence_number)
    _register_lenient_spec(meta.MetaSpec_channel_prefix)


def _register_lenient_spec(spec: Any, **defaults: int) -> None:
    """Replace `spec` with a subclass that decodes a malformed event to `defaults`."""

    def decode_leniently(self: Any, message: Any, data: list[int]) -> None:
        vars(message).update(defaults)
        with suppress(LookupError, ValueError, meta.KeySignatureError):
            spec.decode(self, message, data)

    meta.add_meta_spec(type(spec.__name__, (spec,), {"decode": decode_leniently}))


def parse_tracks(content: bytes, warnings: list[str]) -> tuple[int, Iterator[mido.MidiTrack]]:
    """Return the file's ticks per quarter note, and an iterator that parses one track at a time.

    Both raise MidiFileError. The iterator appends to `warnings`.
    """
    register_meta_specs()
    if not content:
        raise MidiFileError("is empty")
    if rmid_prefix := _RMID_PREFIX.match(content):
        content = content[rmid_prefix.end() :]
    if not content.startswith(b"MThd"):
        raise MidiFileError("is not a Standard MIDI File")
    chunks = _split_chunks(content)
    header = next(chunks, None)
    if header is None or len(header.body) < max(header.declared_size, _FILE_HEADER.size):
        raise MidiFileError("is truncated in its header")
    smf_type, declared_count, division = _FILE_HEADER.unpack_from(header.body)
    tracks = [_complete_track(chunk) for chunk in chunks if chunk.chunk_type == b"MTrk"]
    if division & _SMPTE_DIVISION_FLAG:
        raise MidiFileError("counts time in SMPTE frames, not in beats")
    if not division:
        raise MidiFileError("has a resolution of 0 ticks per quarter note")
    if smf_type > 2 or (smf_type == 2 and len(tracks) > 1):
        raise MidiFileError(f"is a type {smf_type} MIDI file, whose tracks do not play together")
    if len(tracks) > MAX_TRACKS:
        raise MidiFileError(f"has {len(tracks):,} tracks; the limit is {MAX_TRACKS:,}")
    if len(tracks) < declared_count:
        raise MidiFileError(
            f"is truncated or corrupt: it has {len(tracks)} of its {declared_count} tracks"
        )
    if any(len(track.body) < track.declared_size for track in tracks):
        raise MidiFileError(f"is truncated in track {len(tracks)}")
    return division, (
        _parse_track(track.body, track_number, warnings, MAX_REPARSED_BYTES // len(content))
        for track_number, track in enumerate(tracks, 1)
    )


def _split_chunks(content: bytes) -> Iterator[_Chunk]:
    """Yield every chunk. mido stops at an unknown chunk type, which a reader must skip."""
    offset = 0
    while offset + _CHUNK_HEADER.size <= len(content):
        chunk_type, size = _CHUNK_HEADER.unpack_from(content, offset)
        offset += _CHUNK_HEADER.size
        yield _Chunk(chunk_type, size, content[offset : offset + size])
        offset += size


def _complete_track(track: _Chunk) -> _Chunk:
    """Restore the last byte of End of Track, which some programs do not write."""
    body = track.body + _END_OF_TRACK[-1:]
    if body.endswith(_END_OF_TRACK) and track.declared_size - len(track.body) == 1:
        return track._replace(body=body)
    return track


def _parse_track(
    body: bytes, track_number: int, warnings: list[str], max_repair_count: int
) -> mido.MidiTrack:
    """Parse `body` strictly; if that fails, parse it again with data bytes clipped to 127."""
    if _OVERLONG_QUANTITY.search(body):
        raise MidiFileError(f"is corrupt in track {track_number}")
    clip, repair_count = False, 0
    while True:
        prefix = _SINGLE_TRACK_HEADER + _CHUNK_HEADER.pack(b"MTrk", len(body))
        file, track = _EventOffsetRecorder(content := prefix + body), None
        with suppress(OSError, EOFError, ValueError, LookupError):
            track = mido.MidiFile(file=file, clip=clip).tracks[0]
        may_be_misread = track is None or any(message.type == "sysex" for message in track)
        if may_be_misread and (repaired := _insert_omitted_status(content, file.event_offsets)):
            body, repair_count = repaired[len(prefix) :], repair_count + 1
            if repair_count > max_repair_count:
                raise MidiFileError(
                    f"uses running status after too many SysEx messages in track {track_number}"
                )
        elif track is not None:
            break
        elif clip:
            raise MidiFileError(f"is corrupt in track {track_number}")
        else:
            clip = True
    if clip:
        warnings.append(f"Track {track_number} has values above 127; they were read as 127.")
    return track


def _insert_omitted_status(content: bytes, event_offsets: list[int]) -> bytes | None:
    """Add the status byte to the first event that omits it after a SysEx message, if any does.

    mido reads such an event as another SysEx message, and so drops notes.
    """
    follows_sysex, channel_status = False, b""
    for offset in event_offsets:
        match = _BYTE_AFTER_DELTA_TIME.match(content, offset)
        if match and (status := match[1][0]) != _META_STATUS:
            if follows_sysex and status < _MIN_STATUS and channel_status:
                return content[: match.start(1)] + channel_status + content[match.start(1) :]
            follows_sysex = status in _SYSEX_STATUSES
            if _MIN_STATUS <= status < MIN_SYSTEM_STATUS:
                channel_status = match[1]
    return None
