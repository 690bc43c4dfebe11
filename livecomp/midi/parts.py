"""Converts the messages of a MIDI file's tracks to parts, and detects drum parts."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from livecomp.filesystem import collapse_whitespace
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    BANK_SELECT,
    CHANNEL_COUNT,
    CHANNEL_MASK,
)
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.ticks import TICKS_PER_QUARTER

_KeyEvent = tuple[int, int]  # tick; a note-on's velocity, _RELEASE_ONE or _RELEASE_ALL
_ControlEvent = tuple[int, int, int]  # tick, controller number, value

_RELEASE_ONE = 0  # a note-off
_RELEASE_ALL = -1  # All Notes Off or All Sound Off

_DRUM_CHANNEL = 9
_DRUM_BANKS = (120, 126, 127)  # General MIDI 2, and Yamaha XG's effect and drum kits
# General MIDI's percussive and sound effect programs, counted from 0, except Steel Drums.
_UNPITCHED_PROGRAMS = frozenset(range(112, 128)) - {114}
# Roland GS "use for rhythm part". The groups are the part number and the drum map (0 for none).
_GS_RHYTHM_PART_SYSEX = re.compile(rb"\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", re.DOTALL)
_GS_PART_CHANNELS = (9, *range(9), *range(10, 16))  # indexed by GS part number
_DRUM_NAME = re.compile(
    r"(?i)(?<!steel )\b(drums?|drum ?(kit|set)|percussion|kick|snare|hi.?hat)\b"
)
_NEVER_DRUM_NAME = re.compile(r"(?i)piano|keys|chord|melody|lead")
_BASS_NAME = re.compile(r"(?i)\bbass\b(?! ?drum)")
_PITCHED_INSTRUMENT_NAME = re.compile(r"(?i)rhodes|wurli|organ\b|guitar|strings")


def decode_meta_text(text: str) -> str:
    """Return a meta event's text, which mido has read as Latin-1, as one printable line."""
    if not text.isascii():
        from bs4.dammit import UnicodeDammit  # slow to import

        text = UnicodeDammit(text.encode("latin-1"), ["utf-8", "windows-1252"]).unicode_markup or ""
    return collapse_whitespace(text)


class TrackAccumulator:
    """Collects the events of one track by channel."""

    def __init__(self) -> None:
        self.name = ""
        self.end_tick = 0
        self.key_events: defaultdict[int, defaultdict[int, list[_KeyEvent]]]  # [channel][pitch]
        self.key_events = defaultdict(lambda: defaultdict(list))
        self.controls: defaultdict[int, list[_ControlEvent]] = defaultdict(list)
        self.programs: dict[int, int] = {}
        self.gs_drum_flags: dict[int, bool] = {}
        self._pitches_since_reset: defaultdict[int, set[int]] = defaultdict(set)

    def add_message(self, tick: int, message: Any) -> None:
        """Add a mido message. `tick` must not decrease between calls."""
        self.end_tick = tick
        message_type = message.type
        if message_type == "note_on" or message_type == "note_off":
            velocity = message.velocity if message_type == "note_on" else _RELEASE_ONE
            self.key_events[message.channel][message.note].append((tick, velocity))
            self._pitches_since_reset[message.channel].add(message.note)
        elif message_type == "control_change":
            self.controls[message.channel].append((tick, message.control, message.value))
            if message.control in (ALL_SOUND_OFF, ALL_NOTES_OFF):
                for pitch in self._pitches_since_reset.pop(message.channel, ()):
                    self.key_events[message.channel][pitch].append((tick, _RELEASE_ALL))
        elif message_type == "program_change":
            # Keep the last program before the channel's first note, or else the first after it.
            if message.channel not in self.programs or message.channel not in self.key_events:
                self.programs[message.channel] = message.program
        elif message_type == "track_name" or (message_type == "instrument_name" and not self.name):
            self.name = decode_meta_text(message.name) or self.name
        elif message_type == "sysex" and (
            match := _GS_RHYTHM_PART_SYSEX.match(bytes(message.data))
        ):
            channel = _GS_PART_CHANNELS[match[1][0] & CHANNEL_MASK]
            self.gs_drum_flags[channel] = match[2] != b"\0"

    @property
    def is_mpe(self) -> bool:
        """True for one MPE instrument whose member channels include the drum channel."""
        return all(
            channel in self.key_events and channel not in self.programs
            for channel in range(1, _DRUM_CHANNEL + 1)
        )


def build_parts(tracks: Sequence[TrackAccumulator], warnings: list[str]) -> Iterator[Part]:
    """Yield a part for each channel of each track that has notes, appending to `warnings`.

    An unpitched General MIDI program counts as drums only beside a pitched part: alone, the number
    is more likely a synthesizer's own patch.
    """
    parts = list(_iter_channel_parts(tracks, warnings))
    has_pitched_part = any(not (part.is_drums or _has_unpitched_program(part)) for part in parts)
    for part in parts:
        yield (
            part._replace(is_drums=True)
            if has_pitched_part and _has_unpitched_program(part)
            else part
        )


def _has_unpitched_program(part: Part) -> bool:
    if _NEVER_DRUM_NAME.search(part.name) or _BASS_NAME.search(part.name):
        return False
    return part.program in _UNPITCHED_PROGRAMS


def _iter_channel_parts(tracks: Sequence[TrackAccumulator], warnings: list[str]) -> Iterator[Part]:
    gs_drum_flags = {
        channel: flag for track in tracks for channel, flag in track.gs_drum_flags.items()
    }
    # Controllers and programs may be on a track without notes. Such controllers go to the first
    # part on their channel.
    noteless_tracks = [track for track in tracks if not track.key_events]
    unassigned_controls = {
        channel: [event for track in noteless_tracks for event in track.controls.get(channel, ())]
        for channel in range(CHANNEL_COUNT)
    }
    file_programs = {
        channel: program for track in tracks for channel, program in track.programs.items()
    }
    for track_number, track in enumerate(tracks, 1):
        notes_by_channel, unterminated_count = _pair_track_notes(track)
        if unterminated_count:
            warnings.append(
                f"Track {track_number} has notes without a note-off ({unterminated_count}); each "
                "was held until the next note-on of its pitch or the end of the track."
            )
        for channel, notes in notes_by_channel.items():
            if not notes:
                continue
            controls = track.controls[channel]
            if channel in unassigned_controls:
                controls = sorted(controls + unassigned_controls.pop(channel), key=itemgetter(0))
            # The track name of a multichannel track, as in a type 0 file, is the song's title.
            name = track.name if len(notes_by_channel) == 1 else ""
            is_drums = gs_drum_flags.get(channel, _is_drum_part(channel, name, controls))
            program = track.programs.get(channel, file_programs.get(channel))
            yield Part(name, channel, tuple(sorted(notes)), tuple(controls), program, is_drums)


def _is_drum_part(channel: int, name: str, controls: Sequence[_ControlEvent]) -> bool:
    if _NEVER_DRUM_NAME.search(name):
        return False
    if _DRUM_NAME.search(name):
        return True
    bank = next((value for _, controller, value in controls if controller == BANK_SELECT), None)
    has_drum_routing = channel == _DRUM_CHANNEL or bank in _DRUM_BANKS
    return has_drum_routing and not _PITCHED_INSTRUMENT_NAME.search(name)


def _pair_track_notes(track: TrackAccumulator) -> tuple[dict[int, list[Note]], int]:
    """Return the notes by channel (all on channel 0 for MPE), and how many lack a note-off."""
    notes_by_channel: dict[int, list[Note]] = {}
    unterminated_total, is_mpe = 0, track.is_mpe
    for channel, events_by_pitch in sorted(track.key_events.items()):
        channel_notes = notes_by_channel.setdefault(0 if is_mpe else channel, [])
        for pitch, events in events_by_pitch.items():
            notes, unterminated_count = _pair_key_events(pitch, events, track.end_tick)
            channel_notes += notes
            unterminated_total += unterminated_count
    return notes_by_channel, unterminated_total


def _has_missing_note_offs(events: list[_KeyEvent]) -> bool:
    open_count = 0
    for _, velocity in events:
        if velocity > 0:
            open_count += 1
        else:
            open_count = max(open_count - 1, 0) if velocity == _RELEASE_ONE else 0
    return open_count > 0


def _pair_key_events(pitch: int, events: list[_KeyEvent], end_tick: int) -> tuple[list[Note], int]:
    """Pair note-ons with note-offs, oldest first. Return the notes and how many lack a note-off.

    If note-offs are missing, that order would lengthen every later note, so a note-on then ends
    the previous note.
    """
    note_on_ends_previous = _has_missing_note_offs(events)
    open_notes: deque[_KeyEvent] = deque()
    notes: list[Note] = []
    unterminated_count = 0
    truncation_tick = None
    for tick, velocity in events:
        if velocity > 0:
            if note_on_ends_previous and open_notes:
                start, start_velocity = open_notes.pop()
                notes.append(Note(start, max(tick - start, 1), pitch, start_velocity))
                unterminated_count += 1
                truncation_tick = tick
            open_notes.append((tick, velocity))
        elif tick == truncation_tick and velocity == _RELEASE_ONE:
            # This note-off belongs to the note that a note-on on the same tick has just ended.
            unterminated_count -= 1
            truncation_tick = None
        else:
            while open_notes:
                start, start_velocity = open_notes.popleft()
                notes.append(Note(start, max(tick - start, 1), pitch, start_velocity))
                if velocity == _RELEASE_ONE:
                    break
    for start, start_velocity in open_notes:
        notes.append(Note(start, end_tick - start or TICKS_PER_QUARTER, pitch, start_velocity))
    return remove_overlaps(notes), unterminated_count + len(open_notes)


def remove_overlaps(notes: Sequence[Note]) -> list[Note]:
    """End each of `notes` (one pitch, sorted by start) no later than the start of the next.

    Of two notes with the same start, the longer is kept.
    """
    result: list[Note] = []
    for note in notes:
        if result and (previous := result[-1]).end > note.start:
            if previous.start == note.start:
                result[-1] = max(previous, note)
                continue
            result[-1] = previous._replace(length=note.start - previous.start)
        result.append(note)
    return result
