"""Estimates grooves, fills and timing from quantized drum recordings."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from livecomp.band.patterns import MAX_DIGIT, VELOCITY_PER_DIGIT
from livecomp.config.band import BAR_SEPARATOR, MAX_TIMING_TICKS, Drum, DrumPattern
from livecomp.training.band.recordings import DRUMS, STEPS_PER_QUARTER, Grid, Recording, StyleFilter

GROOVE_COUNT, FILL_COUNT = 5, 6
GROOVE_BARS = 2
EXCERPT_BARS = 16  # each groove has the statistics of one excerpt
CHANGE_WEIGHT = 2  # a typical excerpt also has the typical change from bar to bar
MIN_PROBABILITY, CERTAIN_PROBABILITY = 0.2, 0.8
MIN_VELOCITY = 20  # softer onsets are mostly stick bounces
MIN_GROUP_LEVEL = 56  # a softer drum is inaudible under the bass
FILL_STEPS = 8
MIN_FILL_ONSETS, MIN_FILL_TOM_ONSETS = 4, 2
MIN_FILL_PROBABILITY = 0.45
MIN_TIMING_SAMPLES = 30


def get_drum_indices(*drums: Drum) -> list[int]:
    return [DRUMS.index(drum) for drum in drums]


TOMS = get_drum_indices("high_tom", "mid_tom", "low_tom")
FILL_DRUMS = get_drum_indices("snare") + TOMS
DRUM_GROUPS = (
    get_drum_indices("kick"),
    get_drum_indices("snare", "stick"),
    get_drum_indices("hat", "open_hat", "ride"),
)


def merge_drum_groups(velocities: Grid) -> Grid:
    """Reduce the drum axis to kick, snare and timekeeping cymbal."""
    return np.stack([velocities[..., group, :].max(axis=-2) for group in DRUM_GROUPS], axis=-2)


def _format_digits(digits: Grid) -> str:
    """Format an array of (bar, step). A 0 becomes a rest."""
    bars = ("".join(str(int(digit)) if digit else "." for digit in bar) for bar in digits)
    return BAR_SEPARATOR.join(bars)


def _build_pattern(velocities: Grid, probabilities: Grid) -> DrumPattern:
    hits, optional_hits = {}, {}
    levels = np.clip(np.round(velocities / VELOCITY_PER_DIGIT), 1, MAX_DIGIT) * (probabilities > 0)
    ninths = np.round(probabilities * MAX_DIGIT) * (probabilities < CERTAIN_PROBABILITY)
    for index, drum in enumerate(DRUMS):
        if levels[:, index].any():
            hits[drum] = _format_digits(levels[:, index])
        if ninths[:, index].any():
            optional_hits[drum] = _format_digits(ninths[:, index])
    return DrumPattern(hits, optional_hits)


def _compute_statistics(samples: Grid) -> tuple[Grid, Grid]:
    """Return the mean velocity and the onset probability over the first axis."""
    is_onset = samples >= MIN_VELOCITY
    velocities = (samples * is_onset).sum(axis=0) / np.maximum(is_onset.sum(axis=0), 1)
    return velocities, is_onset.mean(axis=0)


def _compute_group_levels(recordings: Sequence[Recording]) -> list[float]:
    """Return the mean velocity of each of DRUM_GROUPS. Every drummer has the same weight."""
    levels = []
    for drummer in sorted({recording.drummer for recording in recordings}):
        grids = [each.velocities for each in recordings if each.drummer == drummer]
        groups = merge_drum_groups(np.concatenate(grids)).swapaxes(0, 1)
        levels.append([group[group >= MIN_VELOCITY].mean() for group in groups])
    return [max(float(level), MIN_GROUP_LEVEL) for level in np.mean(levels, axis=0)]


def learn_grooves(recordings: Sequence[Recording], style: StyleFilter) -> tuple[DrumPattern, ...]:
    """Return the statistics of the excerpts most typical of the style, the quietest first."""
    excerpts, sources = [], []
    for index, recording in enumerate(recordings):
        for start in range(0, len(recording.velocities) - EXCERPT_BARS + 1, EXCERPT_BARS):
            bars = recording.velocities[start : start + EXCERPT_BARS]
            ride_count = np.count_nonzero(bars[:, DRUMS.index("ride")])
            if ride_count < style.min_rides_per_bar * EXCERPT_BARS:
                continue
            excerpts.append(bars.reshape(-1, GROOVE_BARS, *bars.shape[1:]))
            sources.append(index)
    vectors = merge_drum_groups(np.array(excerpts))
    is_onset = vectors.reshape(len(excerpts), EXCERPT_BARS, -1) >= MIN_VELOCITY
    changes = np.diff(is_onset, axis=1).mean(axis=(1, 2))
    vectors = vectors.reshape(*vectors.shape[:2], -1)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1)
    similarities = (vectors @ vectors.mean(axis=(0, 1))).mean(axis=1)
    if not style.is_steady:
        similarities -= CHANGE_WEIGHT * np.abs(changes - changes.mean())

    # Every recording's best excerpt ranks before any recording's second best.
    source_counts: Counter[int] = Counter()
    ranked = []
    for excerpt_index in np.argsort(-similarities):
        source = sources[excerpt_index]
        ranked.append((source_counts[source], -similarities[excerpt_index], excerpt_index))
        source_counts[source] += 1
    grooves, levels = [], _compute_group_levels(recordings)
    for *_, excerpt_index in sorted(ranked)[:GROOVE_COUNT]:
        velocities, probabilities = _compute_statistics(excerpts[excerpt_index])
        probabilities[probabilities < MIN_PROBABILITY] = 0
        probabilities[:, TOMS + get_drum_indices("crash")] = 0  # the form places those
        if style.is_swung:  # an onset after the swung eighth is an early beat
            probabilities[..., STEPS_PER_QUARTER - 1 :: STEPS_PER_QUARTER] = 0
        energy = float((velocities * probabilities).sum())
        for drums, level in zip(DRUM_GROUPS, levels, strict=True):  # the intensity sets loudness
            if probabilities[:, drums].any():
                mean = np.average(velocities[:, drums], weights=probabilities[:, drums])
                velocities[:, drums] += level - mean
        grooves.append((energy, _build_pattern(velocities, probabilities)))
    return tuple(pattern for _, pattern in sorted(grooves, key=lambda groove: groove[0]))


def learn_fills(recordings: Sequence[Recording]) -> tuple[DrumPattern, ...]:
    """Cluster the bar endings that use the toms, and return each cluster's likeliest strokes."""
    endings = np.concatenate([recording.velocities for recording in recordings])[..., -FILL_STEPS:]
    is_onset = endings >= MIN_VELOCITY
    is_fill = (is_onset[:, TOMS].sum(axis=(1, 2)) >= MIN_FILL_TOM_ONSETS) & (
        is_onset[:, FILL_DRUMS].any(axis=1).sum(axis=1) >= MIN_FILL_ONSETS
    )
    endings, features = endings[is_fill], is_onset[is_fill][:, FILL_DRUMS]
    cluster_count = min(FILL_COUNT, len(np.unique(features, axis=0)))
    if not cluster_count:
        return ()
    model = KMeans(cluster_count, n_init=4, random_state=0)
    labels = model.fit_predict(features.reshape(len(features), -1).astype(float))
    fills = []
    for label in range(cluster_count):
        velocities, probabilities = _compute_statistics(endings[labels == label])
        is_played = np.zeros_like(probabilities)
        for drums in (FILL_DRUMS, get_drum_indices("kick")):
            steps = np.flatnonzero(probabilities[drums].sum(axis=0) >= MIN_FILL_PROBABILITY)
            is_played[np.array(drums)[probabilities[drums].argmax(axis=0)[steps]], steps] = 1
        energy = float((velocities * is_played).sum())
        fills.append((energy, _build_pattern(velocities[None], is_played[None])))
    return tuple(pattern for _, pattern in sorted(fills, key=lambda fill: fill[0]))


def learn_timing(recordings: Sequence[Recording], is_swung: bool) -> tuple[int, ...]:
    """Return the median offset of each step. In a swung style, the swing knob sets off-beats."""
    velocities = np.concatenate([recording.velocities for recording in recordings])
    offsets = np.concatenate([recording.offsets for recording in recordings])
    timing = []
    for step in range(velocities.shape[-1]):
        samples = offsets[..., step][velocities[..., step] >= MIN_VELOCITY]
        is_learned = len(samples) >= MIN_TIMING_SAMPLES and not (
            is_swung and step % STEPS_PER_QUARTER
        )
        offset = np.median(samples) if is_learned else 0
        timing.append(int(np.clip(offset, -MAX_TIMING_TICKS, MAX_TIMING_TICKS)))
    return tuple(timing)
