"""Synthetic keyboard rhythms in any meter, for the textures that POP909's piano parts lack.

The chord recognizer's synthetic parts vary the voicing; these vary the rhythm.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from random import Random

from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter

_ARPEGGIO_SHAPES = (  # indices into the bass note followed by the upper voices
    (0, 1, 2, 3, 4, 3, 2, 1),
    (0, 2, 1, 2),
    (0, 3, 2, 3, 1, 3, 2, 3),
    (0, 1, 2, 3, 2, 1),
    (0, 1, 2, 3, 4, 2, 3, 4),
    (0, 2, 3, 4, 3, 2),
)
_SYNCOPATIONS = (  # eighths of a 4/4 bar; shorter bars use those that fit
    (0, 3),
    (0, 3, 6),
    (0, 3, 4, 6),
    (0, 2, 3, 5),
    (0, 3, 5, 6),
    (0, 2, 5),
    (0, 3, 7),
    (0, 1, 3, 4, 6),
    (1, 3, 5, 7),
    (2, 6),
    (0, 5),
    (1, 4),
    (3, 7),
)
_COMPOUND_COMPING = (  # eighths of two beats
    (0, 2, 3, 5), (0, 3, 5), (0, 2, 3), (1, 2, 4, 5), (0, 3, 4, 5), (0, 1, 2, 3), (2, 5), (0, 5),
)  # fmt: skip
_MINOR_SEVENTH_SCALE, _MAJOR_SCALE = (0, 2, 3, 5, 7, 9, 10), (0, 2, 4, 5, 7, 9, 11)


class RhythmGenerator:
    """One imaginary performer playing `chords`. Each `play_` method is a texture."""

    def __init__(self, chords: Sequence[ChordSpan], meter: Meter, random: Random) -> None:
        self._spans = [(span.start, span.chord) for span in chords if span.chord]
        self._starts = [start for start, _ in self._spans]
        self._meter, self._random = meter, random
        self._end = chords[-1].end
        self._bar_lines = range(0, self._end, meter.bar_ticks)
        self._eighth = meter.beat_ticks // (3 if meter.is_compound else 2)
        self._min_upper_pitch = random.randint(48, 64)
        self._min_bass_pitch = random.randint(31, 45)
        self._legato = random.choice((1.0, 0.97, 0.9, 0.6))
        self._accent_depth = random.choice((0, 0, 3, 6, 10))

    def _get_chord(self, tick: int) -> Chord:
        return self._spans[max(bisect_right(self._starts, tick) - 1, 0)][1]

    def _get_bass(self, tick: int, interval: int = 0) -> int:
        pitch_class = self._get_chord(tick).bass + interval
        return self._min_bass_pitch + (pitch_class - self._min_bass_pitch) % 12

    def _get_voicing(self, tick: int) -> list[int]:
        lowest = self._min_upper_pitch
        return sorted(
            lowest + (pitch - lowest) % 12 for pitch in self._get_chord(tick).pitch_classes
        )

    def _step_in_scale(self, tick: int, pitch: int, direction: int) -> int:
        chord = self._get_chord(tick)
        scale = _MINOR_SEVENTH_SCALE if chord.third == 3 else _MAJOR_SCALE
        pitch += direction
        return pitch if (pitch - chord.root) % 12 in scale else pitch + direction

    def _play_at(self, ticks: Sequence[int], get_pitches: Callable[[int], list[int]]) -> list[Note]:
        """Return the notes of `get_pitches(tick)` at each of `ticks`, held until the next."""
        ticks = sorted({tick for tick in ticks if 0 <= tick < self._end})
        notes = []
        for tick, stop in zip(ticks, [*ticks[1:], self._end], strict=False):
            accent = (tick % self._meter.bar_ticks == 0) + (tick % self._meter.beat_ticks == 0)
            velocity = 68 + accent * self._accent_depth + self._random.randint(-7, 7)
            length = max(int((stop - tick) * self._legato), 20)
            notes += [Note(tick, length, pitch, velocity) for pitch in set(get_pitches(tick))]
        return notes

    def _repeat_pattern(self, offsets: Sequence[int]) -> list[int]:
        """Return `offsets`, in ticks, in every bar."""
        bar_ticks = self._meter.bar_ticks
        return [
            line + offset for line in self._bar_lines for offset in offsets if offset < bar_ticks
        ]

    def _list_strong_beats(self) -> list[int]:
        beat_count = self._meter.beats_per_bar
        has_half_bar = beat_count % 2 == 0 and (beat_count > 2 or self._meter.is_compound)
        return self._repeat_pattern((0, self._meter.bar_ticks // 2) if has_half_bar else (0,))

    def play_held_chords(self) -> list[Note]:
        """Block chords at each change, and for most performers again at each bar line."""
        ticks = self._starts + list(self._bar_lines) * (self._random.random() < 0.75)
        has_bass = self._random.random() < 0.6
        return self._play_at(ticks, lambda t: [self._get_bass(t)] * has_bass + self._get_voicing(t))

    def play_block_chords(self) -> list[Note]:
        """Block chords on the beats, the strong beats or a long-short pattern."""
        beat, eighth = self._meter.beat_ticks, self._eighth
        beats = list(range(0, self._end, beat))
        long_short = [tick + offset for tick in beats for offset in (0, 2 * eighth)]
        choices = [beats, beats, self._list_strong_beats(), list(range(0, self._end, eighth))]
        if self._meter.is_compound:
            choices = [
                long_short,
                long_short,
                choices[-1],
                self._repeat_pattern((0, 2 * eighth, beat)),
            ]
        elif self._meter.beats_per_bar == 3:
            choices[2] = self._repeat_pattern(self._random.choice(((0, beat), (0, 2 * beat))))
        ticks = self._random.choice(choices) + self._starts
        if self._random.random() < 0.4:
            return self._play_at(ticks, lambda t: [self._get_bass(t), *self._get_voicing(t)])
        bass = self._play_at([*self._starts, *self._bar_lines], lambda t: [self._get_bass(t)])
        return self._play_at(ticks, self._get_voicing) + bass * (self._random.random() < 0.7)

    def play_broken_chords(self) -> list[Note]:
        """An arpeggio that restarts from the bass at each change and each bar or half bar."""
        random, meter = self._random, self._meter
        divisions = (3, 3, 3, 6) if meter.is_compound else (2, 2, 2, 2, 2, 4, 4, 1, 3)
        step = meter.beat_ticks // random.choice(divisions)
        shape = random.choice(_ARPEGGIO_SHAPES)
        restarts = random.choice((list(self._bar_lines), self._list_strong_beats()))
        restarts = sorted({0, *restarts, *self._starts})
        max_length = random.choice((99, 99, 99, 3, 4, 5, 7))  # then the last note is held

        def get_index(tick: int) -> int:
            return (tick - restarts[bisect_right(restarts, tick) - 1]) // step

        def get_pitches(tick: int) -> list[int]:
            voicing = self._get_voicing(tick)
            pitches = [self._get_bass(tick), *voicing, *(pitch + 12 for pitch in voicing)]
            index = get_index(tick)
            return [pitches[min(shape[index % len(shape)] or 2 * (index > 0), len(pitches) - 1)]]

        ticks = [tick for tick in range(0, self._end, step) if get_index(tick) < max_length]
        chords = self._play_at(self._starts, lambda t: [p + 12 for p in self._get_voicing(t)])
        return self._play_at(ticks, get_pitches) + chords * (random.random() < 0.3)

    def play_stride(self) -> list[Note]:
        """Bass notes on the strong beats and chords between them."""
        meter, strong_beats = self._meter, set(self._list_strong_beats())
        step = self._eighth if meter.is_compound else meter.beat_ticks
        if meter.beats_per_bar == 4 and self._random.random() < 0.2:
            step, strong_beats = self._eighth, set(range(0, self._end, meter.beat_ticks))
        ticks = list(range(0, self._end, step))
        if meter.is_compound and self._random.random() < 0.5:
            ticks = [tick for tick in ticks if tick % meter.beat_ticks != step]

        def get_pitches(tick: int) -> list[int]:
            if tick not in strong_beats:
                return self._get_voicing(tick)
            is_root = tick in self._starts or tick % meter.bar_ticks == 0
            return [self._get_bass(tick, 0 if is_root else 7)]

        return self._play_at(ticks, get_pitches)

    def play_syncopated_chords(self) -> list[Note]:
        """Comping whose last eighth before a change anticipates it, with or without a bass."""
        random, eighth = self._random, self._eighth
        patterns = random.sample(_SYNCOPATIONS[:8], 1) + random.sample(_SYNCOPATIONS, 4)
        if self._meter.is_compound:
            patterns = [(*p, *(i + 6 for i in p)) for p in random.sample(_COMPOUND_COMPING, 4)]
        variation = random.choice((0.05, 0.3, 0.8))
        ticks = [0]
        for line in self._bar_lines:
            pattern = random.choice(patterns) if random.random() < variation else patterns[0]
            ticks += [line + i * eighth for i in pattern if i * eighth < self._meter.bar_ticks]
        chords = self._play_at(ticks, lambda tick: self._get_voicing(tick + eighth))
        bass_kind = random.random()
        if bass_kind < 0.45:
            return chords + self.play_bass_line()
        if bass_kind < 0.8:
            return chords + self._play_at(self._starts, lambda tick: [self._get_bass(tick)])
        return chords

    def play_bass_line(self) -> list[Note]:
        """Roots on the changes, then walking steps, fifths or repeats between them."""
        random, beat, eighth = self._random, self._meter.beat_ticks, self._eighth
        beats = list(range(0, self._end, beat))
        dotted = [tick + offset for tick in self._list_strong_beats() for offset in (0, 3 * eighth)]
        if self._meter.is_compound:
            dotted = [tick + offset for tick in beats for offset in (0, 2 * eighth)]
        eighths = list(range(0, self._end, eighth))
        ticks = random.choice((beats, beats, beats, dotted, eighths, self._list_strong_beats()))
        ticks = ticks + [tick - eighth for tick in beats if random.random() < 0.06] + self._starts
        is_walking = random.random() < 0.6
        pitch = self._get_bass(0)

        def get_pitches(tick: int) -> list[int]:
            nonlocal pitch
            if tick in self._starts or (
                tick % self._meter.bar_ticks == 0 and random.random() < 0.6
            ):
                pitch = self._get_bass(tick)
            elif is_walking:
                pitch = self._step_in_scale(tick, pitch, 1 if random.random() < 0.55 else -1)
            else:
                pitch = self._get_bass(tick, random.choice((0, 0, 7)))
            return [min(max(pitch, 24), 60)]

        return self._play_at(ticks, get_pitches)

    def play_counterpoint(self) -> list[Note]:
        """One to three independent lines, built from a few rhythm cells a beat long."""
        voice_count = self._random.choice((1, 2, 2, 3))
        centers = self._random.sample((48, 62, 72), voice_count)
        return [note for center in centers for note in self._play_line(center)]

    def _play_line(self, center_pitch: int) -> Iterator[Note]:
        random, beat = self._random, self._meter.beat_ticks
        all_cells = (  # twelfths of a beat
            ((0,), (0, 8), (0, 4, 8), (0, 4, 8), (0, 2, 4, 6, 8, 10), (0, 4, 6, 8, 10), (4, 8))
            if self._meter.is_compound
            else (
                (0,),
                (0, 6),
                (0, 6),
                (0, 3, 6, 9),
                (0, 3, 6, 9),
                (0, 6, 9),
                (3, 6, 9),
                (0, 9),
                (6,),
            )
        )
        cells = random.choices(all_cells, k=random.choice((1, 2, 4)))
        ticks = [
            tick + twelfths * beat // 12
            for tick in range(0, self._end, beat)
            for twelfths in random.choice(cells)
        ]
        pitch, direction = center_pitch, 1

        def get_pitches(tick: int) -> list[int]:
            nonlocal pitch, direction
            if random.random() < 0.3 or (pitch - center_pitch) * direction > 7:
                direction = -direction
            if random.random() < (0.6 if tick % beat == 0 else 0.2):
                pitch_class = random.choice(self._get_chord(tick).pitch_classes)
                pitch = center_pitch - 6 + (pitch_class - center_pitch + 6) % 12
            else:
                pitch = self._step_in_scale(tick, pitch, direction)
            return [pitch]

        yield from self._play_at([0, *ticks], get_pitches)


TEXTURES: dict[str, Callable[[RhythmGenerator], list[Note]]] = {
    "held chords": RhythmGenerator.play_held_chords,
    "block chords": RhythmGenerator.play_block_chords,
    "broken chords": RhythmGenerator.play_broken_chords,
    "stride": RhythmGenerator.play_stride,
    "syncopated": RhythmGenerator.play_syncopated_chords,
    "bass line": RhythmGenerator.play_bass_line,
    "counterpoint": RhythmGenerator.play_counterpoint,
}


def convert_meter(chords: Sequence[ChordSpan], source: Meter, target: Meter) -> list[ChordSpan]:
    """Return `chords` in bars of `target`, each change moved to the nearest beat."""
    changes = {}
    for span in chords:
        beat_index = round(span.start / source.bar_ticks * target.beats_per_bar + 1e-6)
        changes[beat_index * target.beat_ticks] = span.chord
    end = chords[-1].end // source.bar_ticks * target.bar_ticks
    starts = [start for start in changes if start < end]
    stops = [*starts[1:], end]
    return [ChordSpan(a, b - a, changes[a]) for a, b in zip(starts, stops, strict=True)]
