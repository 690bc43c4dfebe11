"""Synthetic keyboard parts in the textures that POP909 lacks, and input that contains no chord."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

from livecomp.midi_protocol import SUSTAIN
from livecomp.theory.chord import CHORD_TYPES, AnalyzedChordSpan, Chord, ChordSpan
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.theory.scale import analyze_spans
from livecomp.theory.score import Part
from livecomp.theory.tonality import ChordQuality, get_chord_quality
from livecomp.timing.ticks import TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

PEDAL_STYLES = ("none", "changed", "never lifted")

# Note values, in ticks.
_SIXTEENTH = TICKS_PER_SIXTEENTH
_EIGHTH = TICKS_PER_QUARTER // 2
_QUARTER = TICKS_PER_QUARTER
_HALF = 2 * TICKS_PER_QUARTER
_WHOLE = 4 * TICKS_PER_QUARTER
_NEVER = 10**6

_MIN_NOTE_TICKS = 20
_PEDAL_UP_DELAY_TICKS = 20  # after a chord change
_PEDAL_DOWN_DELAY_TICKS = 110
_MELODY_OFFSET = 21  # semitones from the lowest voicing pitch to the melody's median
_MAX_PIANO_PITCH = 108
_WALKING_BASS_RANGE = range(28, 50)
_QUALITIES_THAT_NEED_ROOT = (
    ChordQuality.DIMINISHED,
    ChordQuality.HALF_DIMINISHED,
    ChordQuality.NO_THIRD,
)

# General MIDI percussion pitches. An entry that is repeated is drawn more often.
_KICKS = (35, 36, 36)
_SNARES = (37, 38, 38, 39, 40)
_TIMEKEEPING_CYMBALS = (42, 42, 44, 51, 54)
_OPEN_HI_HAT = 46
_TOMS = (41, 43, 45, 47, 48, 50)
_CRASH_CYMBALS = (49, 57)


class CompingGenerator:
    """A simulated performer with random parameters. Each `play_` method renders one chord span."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self.min_voicing_pitch = random.randint(48, 60)
        self._min_bass_pitch = random.randint(31, 43)
        self._arpeggio_ticks = random.choice((_EIGHTH, _EIGHTH, _EIGHTH, _QUARTER, _SIXTEENTH))
        self._duration_ratio = random.choice((1.0, 0.97, 0.9, 0.6))
        self._repeat_ticks = random.choice((_QUARTER, _HALF, _WHOLE, _WHOLE, _NEVER))
        self._arpeggio_descends = random.random() < 0.5
        self._adds_bass = random.random() < 0.5

    def play_block(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        return self._repeat_voicing(span, _stack_chord(chord, self.min_voicing_pitch - 5))

    def play_inversions(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        """Only triads with a third are inverted."""
        if len(chord.intervals) == 3 and chord.third:
            return self._repeat_voicing(span, self._build_close_voicing(chord.pitch_classes))
        return self.play_block(span, chord)

    def play_two_hands(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        """A held bass note, doubled at the octave if it is low, under a close voicing."""
        bass = self._get_bass_pitch(chord)
        yield from self._play_pitches(span.start, span.length, [bass, bass + 12 * (bass < 38)])
        yield from self._repeat_voicing(span, self._build_close_voicing(chord.pitch_classes))

    def play_stride(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        """Quarter notes: bass, chord, fifth, chord; or bass, chord, chord in triple meter."""
        tone_count = len(chord.intervals)
        bass = self._get_bass_pitch(chord)
        fifth = _find_pitch_above(self._min_bass_pitch, chord.pitch_classes[min(2, tone_count - 1)])
        upper_tones = chord.pitch_classes[1:] if tone_count > 3 else chord.pitch_classes
        voicing = self._build_close_voicing(upper_tones)
        is_waltz = span.length % (3 * _QUARTER) == 0
        cycle = [[bass], voicing, voicing] if is_waltz else [[bass], voicing, [fifth], voicing]
        for index, start in enumerate(range(span.start, span.end, _QUARTER)):
            length = min(_QUARTER, span.end - start)
            yield from self._play_pitches(start, length, cycle[index % len(cycle)])

    def play_alberti(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        pitches = _stack_chord(chord, self.min_voicing_pitch - 7)[:4]
        return self._cycle_pitches(span, [pitches[0], pitches[-1], pitches[1], pitches[-1]])

    def play_arpeggio(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        pitches = _stack_chord(chord, self._min_bass_pitch + 9)
        if self._adds_bass:
            bass = self._get_bass_pitch(chord)
            pitches = [bass, *sorted(_find_pitch_above(bass + 7, pitch) for pitch in pitches)]
        if self._arpeggio_descends:
            pitches += pitches[-2:0:-1]
        return self._cycle_pitches(span, pitches)

    def play_shells(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        """The bass and the guide tones, without the fifth."""
        guide_tones = [tone for tone in chord.pitch_classes[1:4] if (tone - chord.root) % 12 != 7]
        bass = _find_pitch_above(self._min_bass_pitch + 5, chord.bass)
        upper_pitches = [_find_pitch_above(max(bass, 48), tone) for tone in guide_tones]
        return self._syncopate_voicing(span, [bass, *upper_pitches])

    def play_rootless(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        return self._syncopate_voicing(span, self._build_rootless_voicing(span, chord))

    def play_spread(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        pitches = [self._get_bass_pitch(chord), *self._build_rootless_voicing(span, chord)]
        return self._syncopate_voicing(span, pitches)

    def play_walking(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        """A walking bass, with chord tones on the strong beats, under rootless voicings."""
        pitch = self._get_bass_pitch(chord)
        for beat, start in enumerate(range(span.start, span.end, _QUARTER)):
            yield from self._play_pitches(start, min(_QUARTER, span.end - start), [pitch])
            is_next_beat_strong = beat % 2 == 1
            allowed_mask = chord.mask if is_next_beat_strong else span.scale_mask
            neighbors = [
                neighbor
                for neighbor in range(pitch - 5, pitch + 6)
                if neighbor != pitch and neighbor in _WALKING_BASS_RANGE
            ]
            allowed = [neighbor for neighbor in neighbors if is_in_mask(neighbor, allowed_mask)]
            pitch = self._random.choice(allowed or neighbors)
        yield from self.play_rootless(span, chord)

    def play_power(self, span: AnalyzedChordSpan, chord: Chord) -> Iterator[Note]:
        root = _find_pitch_above(self._min_bass_pitch + 5, chord.root)
        return self._repeat_voicing(span, [root, root + 7, root + 12 * self._adds_bass])

    def _play_pitches(self, start: int, length: int, pitches: Iterable[int]) -> Iterator[Note]:
        sounding_length = max(int(length * self._duration_ratio), _MIN_NOTE_TICKS)
        for pitch in set(pitches):
            yield Note(start, sounding_length, pitch, self._random.randint(60, 90))

    def _repeat_voicing(self, span: AnalyzedChordSpan, pitches: Sequence[int]) -> Iterator[Note]:
        for start in range(span.start, span.end, self._repeat_ticks):
            yield from self._play_pitches(start, min(self._repeat_ticks, span.end - start), pitches)

    def _syncopate_voicing(self, span: AnalyzedChordSpan, pitches: Sequence[int]) -> Iterator[Note]:
        """Repeat `pitches` at random intervals, but never in the last eighth note of `span`."""
        start = span.start
        while start < span.end:
            interval = self._random.choice((3, 4, 5, 8, 8)) * _EIGHTH
            yield from self._play_pitches(start, min(interval, span.end - start), pitches)
            start += interval
            if span.end - start <= _EIGHTH:
                break

    def _cycle_pitches(self, span: AnalyzedChordSpan, pitches: Sequence[int]) -> Iterator[Note]:
        for index, start in enumerate(range(span.start, span.end, self._arpeggio_ticks)):
            pitch = pitches[index % len(pitches)]
            yield from self._play_pitches(start, self._arpeggio_ticks, [pitch])

    def _get_bass_pitch(self, chord: Chord) -> int:
        return _find_pitch_above(self._min_bass_pitch, chord.bass)

    def _build_close_voicing(self, pitch_classes: Iterable[int]) -> list[int]:
        return sorted(_find_pitch_above(self.min_voicing_pitch, tone) for tone in pitch_classes)

    def _build_rootless_voicing(self, span: AnalyzedChordSpan, chord: Chord) -> list[int]:
        """Omit the root of `chord`, and add the ninth and thirteenth that its scale allows."""
        intervals = set(chord.intervals) - {0}
        quality, is_minor = get_chord_quality(chord), chord.third == 3
        if quality in _QUALITIES_THAT_NEED_ROOT:
            intervals.add(0)
        elif len(intervals) < 4:
            if len(intervals) == 2:  # a triad gains a seventh or a sixth
                intervals.add(10 if is_minor else self._random.choice((9, 11)))
            ninth = 2 if is_in_mask(chord.root + 2, span.scale_mask) or is_minor else 1
            intervals.add(ninth)
            if quality is ChordQuality.DOMINANT and 7 in intervals:
                thirteenth = 9 if is_in_mask(chord.root + 9, span.scale_mask) else 8
                intervals ^= {7, thirteenth}  # replaces the fifth
        return self._build_close_voicing(chord.root + interval for interval in intervals)


TEXTURES: dict[str, Callable[[CompingGenerator, AnalyzedChordSpan, Chord], Iterator[Note]]] = {
    "block": CompingGenerator.play_block,
    "inversions": CompingGenerator.play_inversions,
    "two hands": CompingGenerator.play_two_hands,
    "stride": CompingGenerator.play_stride,
    "alberti": CompingGenerator.play_alberti,
    "arpeggio": CompingGenerator.play_arpeggio,
    "shells": CompingGenerator.play_shells,
    "rootless": CompingGenerator.play_rootless,
    "spread": CompingGenerator.play_spread,
    "walking": CompingGenerator.play_walking,
    "power": CompingGenerator.play_power,
}


def _find_pitch_above(min_pitch: int, pitch_class: int) -> int:
    """Return the lowest pitch of `pitch_class` that is at least `min_pitch`."""
    return min_pitch + (pitch_class - min_pitch) % 12


def _stack_chord(chord: Chord, min_pitch: int) -> list[int]:
    """Voice `chord` over its bass: in thirds in root position, else within one octave."""
    pitches = [_find_pitch_above(min_pitch, chord.bass)]
    for pitch_class in chord.pitch_classes:
        if pitch_class != chord.bass:
            lower_pitch = pitches[-1] if chord.bass == chord.root else pitches[0]
            pitches.append(_find_pitch_above(lower_pitch, pitch_class))
    return sorted(pitches)


def generate_comping(
    chords: Sequence[ChordSpan],
    texture: str,
    random: Random,
    pedal_style: str = "none",
    melody: Sequence[Note] = (),
) -> Part:
    """Render `chords` in one of TEXTURES, with `melody` moved by octaves to lie above them."""
    generator = CompingGenerator(random)
    notes: list[Note] = []
    controls = [(0, SUSTAIN, 127)] if pedal_style == "never lifted" else []
    for span in analyze_spans(chords):
        if span.chord:
            notes += TEXTURES[texture](generator, span, span.chord)
        if pedal_style == "changed":
            controls.append((span.start + _PEDAL_UP_DELAY_TICKS, SUSTAIN, 0))
            controls.append((span.start + _PEDAL_DOWN_DELAY_TICKS, SUSTAIN, 127))
    if melody and notes:
        median_pitch = sorted(note.pitch for note in melody)[len(melody) // 2]
        shift = 12 * round((generator.min_voicing_pitch + _MELODY_OFFSET - median_pitch) / 12)
        notes += (note._replace(pitch=min(note.pitch + shift, _MAX_PIANO_PITCH)) for note in melody)
    return Part(texture, 0, tuple(sorted(notes)), tuple(controls))


def generate_random_chords(random: Random, count: int) -> list[ChordSpan]:
    """Return chords of every type in no key, so that the classifier accepts improbable changes."""
    chord_types = [*CHORD_TYPES, *["", "m", "7", "m7", "maj7"] * 6]
    length = random.choice((_HALF, _WHOLE, _WHOLE))
    chords = (
        Chord.from_root(random.randrange(12), random.choice(chord_types)) for _ in range(count)
    )
    return [ChordSpan(index * length, length, chord) for index, chord in enumerate(chords)]


def generate_drums(random: Random, start_tick: int, end_tick: int) -> list[Note]:
    """Return a General MIDI drum pattern with a fill in the last beat of every fourth bar."""
    kick, snare = random.choice(_KICKS), random.choice(_SNARES)
    cymbal = random.choice(_TIMEKEEPING_CYMBALS)
    step_ticks = random.choice((_EIGHTH, _SIXTEENTH))
    length = random.choice((10, 60, step_ticks // 2, step_ticks))
    cycle_ticks = 4 * _WHOLE
    notes = []
    for tick in range(start_tick, end_tick, step_ticks):
        pitches = [_OPEN_HI_HAT if random.random() < 0.06 else cymbal]
        if tick % cycle_ticks >= cycle_ticks - _QUARTER:
            pitches = [random.choice((snare, *_TOMS))]
        if tick % _HALF == 0 or random.random() < 0.15:
            pitches.append(kick)
        if tick % _HALF == _QUARTER:
            pitches.append(snare)
        crash = random.choice(_CRASH_CYMBALS)
        if tick % cycle_ticks == 0:
            pitches.append(crash)
        notes += [Note(tick, length, pitch, random.randint(70, 120)) for pitch in set(pitches)]
    return notes


def generate_clusters(random: Random, start_tick: int, end_tick: int) -> list[Note]:
    """Return tone clusters of 3 to 10 notes."""
    notes = []
    step_ticks = random.choice((_QUARTER, _HALF, _WHOLE))
    for tick in range(start_tick, end_tick, step_ticks):
        pitch = random.randint(36, 80)
        for _ in range(random.randint(3, 10)):
            notes.append(Note(tick, step_ticks - 30, pitch))
            pitch += random.choice((1, 1, 2))
    return notes


def generate_single_notes(random: Random, start_tick: int, end_tick: int) -> list[Note]:
    """Return a monophonic line: a chromatic run, a scale, or a random walk with steps or leaps."""
    step_ticks = random.choice((_SIXTEENTH, _EIGHTH, _QUARTER, _HALF, _WHOLE))
    intervals = random.choice(((1,), (2, 2, 1), (-1, -2, -2), (-2, -1, 1, 2), range(-14, 15)))
    min_pitch, pitch_count = 36, 54  # the line wraps around within this range
    pitch, notes = random.randint(40, 84), []
    for tick in range(start_tick, end_tick, step_ticks):
        notes.append(Note(tick, step_ticks - 15, pitch))
        pitch = min_pitch + (pitch - min_pitch + random.choice(intervals)) % pitch_count
    return notes
