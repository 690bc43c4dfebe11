"""Reads and writes Standard MIDI Files."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from typing import Any

import mido

from livecomp.errors import InputFileError
from livecomp.filesystem import collapse_whitespace, write_atomically
from livecomp.midi.parts import TrackAccumulator, build_parts, decode_meta_text, remove_overlaps
from livecomp.midi.smf_parser import MidiFileError, parse_tracks
from livecomp.midi_protocol import MAX_DATA_VALUE
from livecomp.theory.key_signature import find_key_signature
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.tempo import DEFAULT_BPM, TempoMap
from livecomp.timing.ticks import TICKS_PER_QUARTER

MIDI_SUFFIXES = (".mid", ".midi", ".smf", ".kar", ".rmi")
MAX_MEGABYTES = 2
MAX_QUARTERS = 100_000
MAX_HOURS = 12

_MAX_BYTES = MAX_MEGABYTES * 2**20
_MICROSECONDS_PER_MINUTE = 60_000_000
_ASCII_SUBSTITUTES = str.maketrans({"♭": "b", "♯": "#", "Δ": "maj", "∆": "maj", "–": "-", "’": "'"})

# Events on the same tick are written in this order.
_NOTE_OFF_RANK, _SETUP_RANK, _NOTE_ON_RANK = range(3)
_TrackEvent = tuple[int, int, Any]  # tick, rank, mido message


def read_midi(path: Path) -> Score:
    """Read the file at `path`, rescaled to 480 ticks per quarter note. Raises UserError."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputFileError(
            path, f"cannot be read: {error.strerror}", "Check the path."
        ) from error
    try:
        return _decode_midi(content)
    except MidiFileError as error:
        hint = "Export the music, or a part of it, again as a type 0 or 1 MIDI file."
        raise InputFileError(path, str(error), hint) from error


def _decode_midi(content: bytes) -> Score:
    if len(content) > _MAX_BYTES:
        raise MidiFileError(f"is larger than the limit of {MAX_MEGABYTES} MB")
    warnings: list[str] = []
    division, mido_tracks = parse_tracks(content, warnings)
    tracks, markers = [], []
    tempos, meters = {0: DEFAULT_BPM}, {0: COMMON_TIME}
    for messages in mido_tracks:
        tracks.append(track := TrackAccumulator())
        file_tick = tick = 0
        for message in messages:
            if message.time:
                file_tick += message.time
                tick = (2 * file_tick * TICKS_PER_QUARTER + division) // (
                    2 * division
                )  # rounds half up
            track.add_message(tick, message)
            if not message.is_meta:
                continue
            if message.type == "set_tempo":
                if message.tempo:
                    tempos[tick] = _MICROSECONDS_PER_MINUTE / message.tempo
                else:
                    warnings.append("An invalid tempo event was ignored.")
            elif message.type == "time_signature":
                if (meter := Meter(message.numerator, message.denominator)).is_playable:
                    meters[tick] = meter
                else:
                    warnings.append(f"The meter {meter} is not supported and was ignored.")
            elif message.type == "marker":
                markers.append((tick, decode_meta_text(message.text)))
    parts = tuple(build_parts(tracks, warnings))
    score = Score(
        parts=parts,
        tempos=tuple(sorted(tempos.items())),
        meters=tuple(sorted(meters.items())),
        markers=tuple(sorted(markers, key=itemgetter(0))),
        warnings=tuple(dict.fromkeys(warnings)),
    )
    return _enforce_length_limits(score)


def _enforce_length_limits(score: Score) -> Score:
    """Reject notes beyond MAX_QUARTERS or MAX_HOURS; drop other events beyond MAX_QUARTERS."""
    end_tick, max_tick = score.end, MAX_QUARTERS * TICKS_PER_QUARTER
    if end_tick > max_tick:
        raise MidiFileError(f"is longer than the limit of {MAX_QUARTERS:,} quarter notes")

    def drop_late_events(events: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(event for event in events if event[0] <= max_tick)

    tempos = drop_late_events(score.tempos)
    if TempoMap(tempos).tick_to_seconds(end_tick) > MAX_HOURS * 3600:
        raise MidiFileError(f"is longer than the limit of {MAX_HOURS} hours")
    return score._replace(
        parts=tuple(
            part._replace(controls=drop_late_events(part.controls)) for part in score.parts
        ),
        tempos=tempos,
        meters=drop_late_events(score.meters),
        markers=drop_late_events(score.markers),
    )


def write_midi(path: Path, score: Score) -> None:
    write_atomically(path, encode_midi(score))


def encode_midi(score: Score) -> bytes:
    """Return a type 1 file: a track of meters, key, tempos and markers, then a track per part.

    Events before tick 0 are moved to tick 0.
    """
    tracks = [_build_track(_build_conductor_events(score))]
    tracks += [_build_track(_build_part_events(part)) for part in score.parts]
    content = BytesIO()
    mido.MidiFile(type=1, ticks_per_beat=TICKS_PER_QUARTER, tracks=tracks).save(file=content)
    return content.getvalue()


def _build_conductor_events(score: Score) -> list[_TrackEvent]:
    messages = [
        (tick, mido.MetaMessage("time_signature", numerator=numerator, denominator=denominator))
        for tick, (numerator, denominator) in score.meters
    ]
    if signature := find_key_signature(score):
        messages.append((0, mido.MetaMessage("key_signature", key=signature.name)))
    messages += [
        (tick, mido.MetaMessage("set_tempo", tempo=round(_MICROSECONDS_PER_MINUTE / bpm)))
        for tick, bpm in score.tempos
    ]
    messages += [
        (tick, mido.MetaMessage("marker", text=_convert_to_ascii(text)))
        for tick, text in score.markers
    ]
    return [(tick, _SETUP_RANK, message) for tick, message in messages]


def _build_part_events(part: Part) -> list[_TrackEvent]:
    def build_message(message_type: str, **fields: int) -> Any:
        return mido.Message(message_type, skip_checks=True, channel=part.channel, **fields)

    track_name = mido.MetaMessage("track_name", name=_convert_to_ascii(part.name))
    events = [(0, _NOTE_OFF_RANK, track_name)]  # the lowest rank, so that it is the first event
    if part.program is not None:
        events.append((0, _SETUP_RANK, build_message("program_change", program=part.program)))
    events += [
        (tick, _SETUP_RANK, build_message("control_change", control=controller, value=value))
        for tick, controller, value in part.controls
    ]
    events += [
        (tick, _SETUP_RANK, mido.Message.from_bytes(message).copy(channel=part.channel))
        for tick, message in part.expression
    ]
    notes_by_pitch: defaultdict[int, list[Note]] = defaultdict(list)
    for note in sorted(part.notes):
        if not 0 <= note.pitch <= MAX_DATA_VALUE:
            raise ValueError(f"pitch {note.pitch} is outside the MIDI range 0 to {MAX_DATA_VALUE}")
        start = max(note.start, 0)
        length = max(note.end - start, 1)
        velocity = min(max(note.velocity, 1), MAX_DATA_VALUE)
        notes_by_pitch[note.pitch].append(Note(start, length, note.pitch, velocity))
    for pitch, notes in sorted(notes_by_pitch.items()):
        for note in remove_overlaps(notes):
            note_on = build_message("note_on", note=pitch, velocity=note.velocity)
            events.append((note.start, _NOTE_ON_RANK, note_on))
            events.append((note.end, _NOTE_OFF_RANK, build_message("note_off", note=pitch)))
    return events


def _build_track(events: Iterable[_TrackEvent]) -> mido.MidiTrack:
    """Sort `events` by tick and rank, and set each message's delta time."""
    track, current_tick = mido.MidiTrack(), 0
    for tick, _, message in sorted(events, key=lambda event: (max(event[0], 0), event[1])):
        message.time = max(int(tick) - current_tick, 0)
        current_tick += message.time
        track.append(message)
    return track


def _convert_to_ascii(text: str) -> str:
    """`B♭` becomes `Bb` and `é` becomes `e`: programs disagree on the encoding of other text."""
    decomposed = unicodedata.normalize(
        "NFKD", collapse_whitespace(text).translate(_ASCII_SUBSTITUTES)
    )
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return unaccented.encode("ascii", "replace").decode()
