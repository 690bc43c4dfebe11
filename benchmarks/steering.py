"""The melody's response to knobs, trading and ratings, and its variety over a ten-minute vamp."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean, pstdev

import click
import numpy as np
from scipy.stats import pearsonr

from benchmarks.common.melody_sample import (
    MelodySample,
    compute_chord_time,
    compute_chord_time_ratio,
)
from benchmarks.common.melody_statistics import compute_excerpt_statistics, compute_statistics
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.rendering import (
    PresetRenderer,
    build_pieces_option,
    load_reference_samples,
    preset_option,
)
from livecomp.config.knobs import Knobs
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.request import ChordWindow, PhraseRequest, Rating
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note
from livecomp.theory.scale import analyze_spans
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

KNOB_POSITIONS = (0.0, 0.25, 0.5, 0.75, 1.0)
PHRASE_BARS = 4
MIN_CALL_NOTES = 6
USER_COUNT = 4
RATED_PHRASE_COUNT, TEST_PHRASE_COUNT = 20, 10
RATED_PHRASE_GENERATIONS = 15
VAMP_CHART, VAMP_MINUTES = "Am7 | D7", 10

Samples = Sequence[MelodySample]


def collect_notes(samples: Samples) -> list[Note]:
    return [note for sample in samples for note in sample.notes]


def compute_mean_statistic(name: str, samples: Samples) -> float:
    rows = (row for sample in samples for row in compute_excerpt_statistics(sample))
    return float(np.nanmean([row[name] for row in rows]))


def compute_density(samples: Samples) -> float:
    total_ticks = sum(sample.end_tick for sample in samples)
    return len(collect_notes(samples)) * TICKS_PER_QUARTER / total_ticks


def compute_mean_pitch(samples: Samples) -> float:
    return fmean(note.pitch for note in collect_notes(samples))


def compute_velocity_deviation(samples: Samples) -> float:
    return pstdev(note.velocity for note in collect_notes(samples))


def compute_off_beat_position(samples: Samples) -> float:
    """Return the median position of an off-beat eighth note, as a fraction of the beat."""
    offsets = [
        following.start - note.start
        for sample in samples
        for note, following in pairwise(sample.notes)
        if note.start % TICKS_PER_QUARTER == 0
    ]
    eighth_offsets = [
        each for each in offsets if TICKS_PER_EIGHTH <= each < 3 * TICKS_PER_SIXTEENTH
    ]
    return float(np.median(eighth_offsets)) / TICKS_PER_QUARTER


METRIC_BY_KNOB: dict[str, tuple[str, Callable[[Samples], float]]] = {
    "density": ("notes per beat", compute_density),
    "register": ("mean pitch", compute_mean_pitch),
    "range": ("semitones in 8 bars", partial(compute_mean_statistic, "range")),
    "tension": ("time off the chord", lambda samples: 1 - compute_chord_time(samples)),
    "repetition": ("motifs that recur", partial(compute_mean_statistic, "interval motifs")),
    "swing": ("off-beat position", compute_off_beat_position),
    "dynamics": ("velocity deviation", compute_velocity_deviation),
    "adventure": ("mean interval", partial(compute_mean_statistic, "mean interval")),
}
# What each type of simulated user rates highly.
PREFERENCES: dict[str, Callable[[MelodySample], float]] = {
    "busy": lambda sample: compute_statistics(sample)["notes per beat"],
    "sparse": lambda sample: -compute_statistics(sample)["notes per beat"],
    "leaping": lambda sample: compute_statistics(sample)["leaps"],
    "on the beat": lambda sample: compute_statistics(sample)["onsets on beats"],
    "consonant": lambda sample: compute_statistics(sample)["chord time"],
    "high": lambda sample: compute_mean_pitch([sample]),
}


def report_knobs(preset: str, references: Samples) -> None:
    print(
        f"Knobs at {KNOB_POSITIONS}. "
        "Target: a wide monotonic change, and constant chord time except for tension."
    )

    @cache
    def render_with_knobs(knobs: Knobs) -> list[MelodySample]:
        return PresetRenderer(preset, knobs=knobs).render_samples(references)

    for knob, (metric_name, compute_metric) in METRIC_BY_KNOB.items():
        sweep = [render_with_knobs(Knobs(**{knob: position})) for position in KNOB_POSITIONS]
        ratios = [compute_chord_time_ratio(samples, references) for samples in sweep]
        values = "".join(f"{compute_metric(samples):7.2f}" for samples in sweep)
        chord_time = f"chord time {min(ratios):.2f} to {max(ratios):.2f}"
        print(f"  {knob:11}{metric_name:22}{values}  {chord_time}", flush=True)


def build_window(sample: MelodySample) -> ChordWindow:
    return ChordWindow(sample.meter, sample.bar_count, tuple(analyze_spans(sample.chords)))


def compute_similarities(first: Sequence[Note], second: Sequence[Note]) -> list[float]:
    """Return [Jaccard index of onsets, correlation of contours, Jaccard index of notes]."""
    sample_ticks = np.arange(0, max(first[-1].end, second[-1].end), TICKS_PER_EIGHTH)
    onsets, events, contours = [], [], []
    for notes in (first, second):
        starts, pitches = [note.start for note in notes], [note.pitch for note in notes]
        sixteenths = [round(start / TICKS_PER_SIXTEENTH) for start in starts]
        onsets.append(set(sixteenths))
        events.append(set(zip(sixteenths, pitches, strict=True)))
        contours.append(np.interp(sample_ticks, starts, pitches))
    is_flat = not all(contour.std() for contour in contours)
    correlation = 0.0 if is_flat else float(pearsonr(*contours).statistic)
    onset_index, note_index = (len(a & b) / len(a | b) for a, b in (onsets, events))
    return [onset_index, correlation, note_index]


def report_trading(preset: str, references: Samples) -> None:
    """The call is a reference's first four bars; the response is generated over the next four."""
    renderer, calls, responses = PresetRenderer(preset), [], []
    generations = renderer.preset.evolution.generations
    for seed, reference in enumerate(references):
        call = tuple(reference.slice_bars(0, PHRASE_BARS).notes)
        if len(call) >= MIN_CALL_NOTES and reference.bar_count >= 2 * PHRASE_BARS:
            window = build_window(reference.slice_bars(PHRASE_BARS, PHRASE_BARS))
            request = PhraseRequest(0, window, motif=call, motif_similarity=0.5)
            calls.append(call)
            responses.append(renderer.create_generator(seed).evolve_phrase(request, generations))
    similarities = np.array(  # [response, call, measure]
        [[compute_similarities(call, response.notes) for call in calls] for response in responses]
    )
    is_own_call = np.eye(len(calls), dtype=bool)
    own, others = similarities[is_own_call], similarities[~is_own_call]
    nearest_calls = similarities[:, :, :2].sum(axis=2).argmax(axis=1)  # by rhythm and contour
    matched_fraction = (nearest_calls == np.arange(len(calls))).mean()
    print(f"Responses to {len(calls)} calls. Target: closest to their own call, and not copies.")
    for index, name in enumerate(("rhythm", "contour", "same notes")):
        own_mean, other_mean = own[:, index].mean(), others[:, index].mean()
        print(f"  {name:11}own call {own_mean:.2f}, others {other_mean:.2f}")
    print(
        f"  nearest to their own call {matched_fraction:.0%}; "
        f"most notes in common {own[:, 2].max():.0%}"
    )


def report_preferences(preset: str, references: Samples) -> None:
    """Simulated users rate phrases by one statistic, with noise of one point.

    The phrases that follow are compared with those of a generator that received no ratings.
    """
    renderer = PresetRenderer(preset)
    excerpts = [
        each.slice_bars(0, PHRASE_BARS) for each in references if compute_chord_time([each])
    ]
    excerpts = [excerpt for excerpt in excerpts if all(span.chord for span in excerpt.chords)]
    phrase_count = RATED_PHRASE_COUNT + TEST_PHRASE_COUNT

    def generate_sample(generator: PhraseGenerator, index: int) -> MelodySample:
        excerpt = excerpts[index % len(excerpts)]
        request = PhraseRequest(index, build_window(excerpt), start_bar=PHRASE_BARS * index)
        phrase = generator.evolve_phrase(request, RATED_PHRASE_GENERATIONS)
        return excerpt._replace(notes=phrase.notes)

    unrated_runs = [
        [generate_sample(generator, index) for index in range(phrase_count)]
        for generator in map(renderer.create_generator, range(USER_COUNT))
    ]
    print(
        f"Shift toward each preference after {RATED_PHRASE_COUNT} ratings, in standard deviations "
        "of unrated phrases. Target: clearly positive."
    )
    for name, compute_utility in PREFERENCES.items():
        unrated = np.array(
            [list(map(compute_utility, run)) for run in unrated_runs]
        )  # [user, phrase]
        shifts, rng = [], np.random.default_rng(0)
        for user in range(USER_COUNT):
            generator, ratings = renderer.create_generator(user), []
            for index in range(RATED_PHRASE_COUNT):
                sample = generate_sample(generator, index)
                z_score = (compute_utility(sample) - unrated.mean()) / unrated.std()
                score = float(np.clip(round(5.5 + 2 * z_score + rng.normal()), 1, 10))
                ratings.append(Rating(build_window(sample), tuple(sample.notes), score))
                generator.set_ratings(ratings)
            rated_mean = fmean(
                compute_utility(generate_sample(generator, index))
                for index in range(RATED_PHRASE_COUNT, phrase_count)
            )
            shifts.append((rated_mean - unrated[user, RATED_PHRASE_COUNT:].mean()) / unrated.std())
        minimum = f"minimum of {USER_COUNT}: {min(shifts):+.1f}"
        print(f"  {name:12}{fmean(shifts):+.1f} ({minimum})", flush=True)


def report_vamp(preset: str) -> None:
    renderer = PresetRenderer(preset)
    phrase_count = round(VAMP_MINUTES * renderer.preset.tempo / (4 * PHRASE_BARS))
    bar_count = phrase_count * PHRASE_BARS
    vamp = parse_chart(VAMP_CHART)
    chords = vamp._replace(bars=(vamp.bars * bar_count)[:bar_count]).build_spans(COMMON_TIME)
    sample = renderer.render_sample(MelodySample((), chords, COMMON_TIME), seed=0)
    distinct_phrases = {
        tuple((note.start, note.pitch) for note in sample.slice_bars(bar, PHRASE_BARS).notes)
        for bar in range(0, bar_count, PHRASE_BARS)
    }
    print(
        f"{VAMP_MINUTES} minutes of {VAMP_CHART}: {len(distinct_phrases)} different phrases in "
        f"{phrase_count}. For each fifth of the time:"
    )
    segments = [sample.slice_bars(bar_count * index // 5, bar_count // 5) for index in range(5)]
    for name, compute_metric in (
        ("notes per beat", compute_density),
        ("mean pitch", compute_mean_pitch),
        ("chord time", compute_chord_time),
    ):
        print(f"  {name:16}" + "".join(f"{compute_metric([each]):7.2f}" for each in segments))


@click.command(help=__doc__)
@corpus_argument
@click.argument("sections", nargs=-1, type=click.Choice(["knobs", "answers", "ratings", "vamp"]))
@preset_option
@split_option
@build_pieces_option(40)
def main(corpus: Path, sections: tuple[str, ...], preset: str, split: str, max_pieces: int) -> None:
    references = load_reference_samples(corpus, preset, split, max_pieces, 2 * PHRASE_BARS)
    reports = {
        "knobs": partial(report_knobs, preset, references[::2]),
        "answers": partial(report_trading, preset, references),
        "ratings": partial(report_preferences, preset, references),
        "vamp": partial(report_vamp, preset),
    }
    for section in sections or reports:
        reports[section]()


if __name__ == "__main__":
    main()
