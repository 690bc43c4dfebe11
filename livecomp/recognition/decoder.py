"""Selection of the chord to report from the classifier's probabilities, with hysteresis.

A voicing that matches a chord template exactly is accepted directly. Any other chord must be more
probable than the current one by `SWITCH_MARGIN`, and be supported by notes that were played.

`class_probabilities` has the shape (root, class). `third_probabilities` has the shape (root, index
in `THIRDS`), and "the probability of a chord" is that of its root and third.
"""

from itertools import islice
from typing import NamedTuple

from livecomp.inference.mlp import FloatArray
from livecomp.recognition.classifier import CHORD_BY_CLASS, CLASS_TO_THIRD, THIRDS, get_chord_class
from livecomp.recognition.drum_detection import is_drum_hit
from livecomp.recognition.features import ChordFeatureExtractor
from livecomp.recognition.onset_grouping import OnsetGroup
from livecomp.recognition.template_matching import is_cluster, match_chord, match_chord_on_root
from livecomp.theory.chord import Chord
from livecomp.theory.pitch import build_mask, is_in_mask

SWITCH_MARGIN = 0.25  # by which another chord must be more probable than the current one
SMOOTHING_WEIGHT = 0.3  # of the previous probabilities, while the bass note is the same
NO_THIRD_WEIGHT = 0.9  # discounts chords without a third, which may still be played

# Probability thresholds.
CONFIDENCE_THRESHOLD = 0.5
CLASS_CHANGE_THRESHOLD = 0.85  # of a new class, given the current root and third
NO_CHORD_THRESHOLD = 0.6
BROKEN_NO_CHORD_THRESHOLD = 0.9  # while broken chords are expected and other notes sound
CLUSTER_NO_CHORD_THRESHOLD = 0.05  # for a small cluster over other notes
EXACT_MATCH_THRESHOLD = 0.1  # for an exact match while broken chords are expected

PASSING_NOTE_MAX_S = 0.5  # an added note that is held longer is a chord tone
MAX_VOICING_EXTENSION = 4  # semitones above a held voicing; a higher note is melody
MAX_INVERSION_BASS_OFFSET = 3  # semitones above the mean bass pitch
MAX_BACKDATING_BEATS = 2.1  # from the recognition of a broken chord back to its bass note

BROKEN_CHORD_TIMEOUT = 10  # chord changes after a broken chord, during which more are expected
MIN_BROKEN_CHORD_FRACTION = 0.001  # the average after one broken chord and twenty block chords
MAX_BROKEN_CHORD_GROUPS = 5  # earlier groups that can belong to one broken chord
MAX_BROKEN_CHORD_S = 4.0
_PERFECT_FOURTH = 5  # semitones


class ChordEstimate(NamedTuple):
    """A recognized chord, and the onset group with which it started."""

    chord: Chord
    first_group: OnsetGroup


class ChordDecoder:
    """Holds the current chord estimate, and decides when to replace it. Only reads `extractor`."""

    def __init__(self, extractor: ChordFeatureExtractor) -> None:
        self.estimate: ChordEstimate | None = None
        self.is_no_chord = False
        self.matched_pitches: tuple[int, ...] = ()  # the keys held at the last exact match
        self._extractor = extractor
        self._keyboard = extractor.keyboard_state
        self._matched_group: OnsetGroup | None = None  # the group of the last exact match
        self._deciding_group: OnsetGroup | None = None  # the group that last changed `estimate`
        self._broken_chord_countdown = 0  # while positive, a single bass note can start a chord
        self._previous_probabilities: FloatArray | None = None
        self._previous_input: tuple[OnsetGroup, int] | None = None  # a group and its mask then

    def release_all(self) -> None:
        """Clear the state that refers to held keys. `estimate` is kept."""
        self.matched_pitches, self.is_no_chord = (), False

    def update_estimate(
        self, group: OnsetGroup, class_probabilities: FloatArray, now_s: float
    ) -> None:
        """Update `estimate` and `is_no_chord`. Smooths `class_probabilities` in place."""
        is_repeat = self._previous_input == (group, group.mask)
        self._previous_input = (group, group.mask)
        if is_repeat and self.estimate and not self._keyboard.sounding_pitches:
            return
        self._smooth_probabilities(class_probabilities)
        third_probabilities, no_chord_probability = _sum_by_third(class_probabilities)
        held = self._keyboard.held_pitches
        is_stable = now_s - group.last_onset_s > PASSING_NOTE_MAX_S
        is_alone = set(group.pitches).issuperset(self._keyboard.sounding_pitches)
        is_sustained = is_stable and group.lowest_pitch in held
        expects_broken_chords = self._broken_chord_countdown > 0
        is_inside_broken_chord = expects_broken_chords and not is_alone
        threshold = BROKEN_NO_CHORD_THRESHOLD if is_inside_broken_chord else NO_CHORD_THRESHOLD

        if self._is_noise(group, is_alone, is_sustained, no_chord_probability):
            self.is_no_chord = True
        elif chord := (
            self._match_changed_voicing(group, held, is_stable)
            or self._match_new_voicing(group, held, third_probabilities, is_alone)
        ):
            self.matched_pitches, self._matched_group = held, group
            chord = self._add_expected_third(chord, third_probabilities)
            self._accept_estimate(ChordEstimate(chord, group), group)
        elif self._is_melody_over_held_chord(group, held):
            self.is_no_chord = False
        elif is_repeat and self._matched_group is group and not expects_broken_chords:
            return
        elif no_chord_probability > threshold:
            self.is_no_chord |= not self._is_current_chord_sounding()
            if is_alone:
                self._broken_chord_countdown = 0
        elif estimate := self._infer_chord(group, held, class_probabilities, third_probabilities):
            self._accept_estimate(estimate, group)
        elif (
            not self._broken_chord_countdown  # `_infer_chord` may have restarted it
            and (is_alone or not self.estimate)
            and not self._is_current_chord_sounding()
        ):
            self.is_no_chord |= is_stable or self._get_recent_mask(group).bit_count() > 2

    def _smooth_probabilities(self, probabilities: FloatArray) -> None:
        if self._previous_probabilities is not None and not self._extractor.is_new_bass:
            probabilities += SMOOTHING_WEIGHT * (self._previous_probabilities - probabilities)
        self._previous_probabilities = probabilities

    def _accept_estimate(self, estimate: ChordEstimate, group: OnsetGroup) -> None:
        self.is_no_chord = False
        if not self.estimate or estimate.chord != self.estimate.chord:
            if group is not self._deciding_group and not self._has_root_and_third(estimate.chord):
                self._broken_chord_countdown = max(self._broken_chord_countdown - 1, 0)
            self.estimate, self._deciding_group = estimate, group

    def _has_root_and_third(self, chord: Chord) -> bool:
        """Return whether the current chord has the root and the third of `chord`."""
        if not self.estimate:
            return False
        return (chord.root, chord.third) == (self.estimate.chord.root, self.estimate.chord.third)

    def _is_current_chord_sounding(self) -> bool:
        chord_mask = self.estimate.chord.mask if self.estimate else 0
        return (chord_mask & build_mask(self._keyboard.sounding_pitches)).bit_count() > 2

    def _get_recent_mask(self, group: OnsetGroup, max_groups: int = MAX_BROKEN_CHORD_GROUPS) -> int:
        """Return the mask of `group` and of up to `max_groups` single notes or dyads before it."""
        mask = group.mask
        for earlier in islice(self._extractor.earlier_groups, max_groups):
            if earlier.mask.bit_count() > 2 or group.start_s - earlier.start_s > MAX_BROKEN_CHORD_S:
                break
            mask |= earlier.mask
        return mask

    def _is_noise(
        self, group: OnsetGroup, is_alone: bool, is_sustained: bool, no_chord_probability: float
    ) -> bool:
        """Return whether `group` is a tone cluster or a drum hit."""
        if is_cluster(sorted(group.pitches)):  # over a bass, a small one may be chord extensions
            is_large = len(group.pitches) > 4
            return is_alone or is_large or no_chord_probability > CLUSTER_NO_CHORD_THRESHOLD
        return not is_sustained and is_drum_hit(
            group, self._extractor.earlier_groups, require_pattern=self._broken_chord_countdown > 0
        )

    def _is_melody_over_held_chord(self, group: OnsetGroup, held: tuple[int, ...]) -> bool:
        matched = self.matched_pitches
        if not self.estimate or group.mask.bit_count() > 2 or build_mask(matched).bit_count() < 3:
            return False
        still_held = [pitch for pitch in matched if pitch in held]
        held_tone_count = (self.estimate.chord.mask & build_mask(still_held)).bit_count()
        return held_tone_count > 2 and still_held[0] == matched[0] <= group.lowest_pitch

    # Exact template matches.

    def _match_changed_voicing(
        self, group: OnsetGroup, held: tuple[int, ...], is_stable: bool
    ) -> Chord | None:
        """Return the chord of `held` if `group` replaces or adds notes in the matched voicing."""
        matched = self.matched_pitches
        kept = [pitch for pitch in held if pitch in matched and pitch not in group.pitches]
        if not kept or not self.estimate:
            return None
        if self._broken_chord_countdown or self._extractor.playing_style.uses_rootless_voicings:
            return None
        if not 3 <= len(held) == len(kept) + len(group.pitches):
            return None
        if group.highest_pitch > matched[-1] + MAX_VOICING_EXTENSION or is_cluster(held):
            return None
        current = self.estimate.chord
        keeps_triad = not build_mask(current.pitch_classes[:3]) & ~build_mask(kept)
        if keeps_triad and (not group.mask & ~current.mask or not is_stable):
            # A doubling or a possible passing note matters only as a new bass note.
            return match_chord(held) if group.highest_pitch < kept[0] else None
        return match_chord(held)

    def _match_new_voicing(
        self,
        group: OnsetGroup,
        held: tuple[int, ...],
        third_probabilities: FloatArray,
        is_alone: bool,
    ) -> Chord | None:
        """Return the chord that `group` spells, unless the context contradicts it."""
        extractor = self._extractor
        chord = match_chord(sorted(group.pitches))
        if not chord or not (extractor.is_new_bass or self._is_new_block_chord(group, is_alone)):
            return None
        is_unambiguous = (
            chord.mask | 1 << chord.bass == group.mask
            and set(group.pitches).issuperset(held)
            and not extractor.playing_style.uses_rootless_voicings
        )
        probability = _get_probability(third_probabilities, chord)
        expects_broken_chords = self._broken_chord_countdown > 0
        if is_unambiguous and not expects_broken_chords:
            earlier_groups = extractor.earlier_groups
            follows_chord = earlier_groups and earlier_groups[0].mask.bit_count() > 1
            if is_alone or follows_chord or probability > EXACT_MATCH_THRESHOLD / 10:
                return chord
        is_current = self._has_root_and_third(chord)
        if is_current and group is not self._deciding_group and expects_broken_chords:
            return None
        if is_unambiguous and is_alone and chord.third and probability > EXACT_MATCH_THRESHOLD:
            return chord
        min_probability = SWITCH_MARGIN
        if self.estimate and not is_current:
            min_probability += _get_probability(third_probabilities, self.estimate.chord)
        is_most_probable = probability == third_probabilities.max()
        return chord if is_most_probable and probability > min_probability else None

    def _is_new_block_chord(self, group: OnsetGroup, is_alone: bool) -> bool:
        """Return whether `group`, which has no new bass note, is a chord of its own.

        The alternative is that it repeats the upper notes of the previous chord.
        """
        if not self._extractor.earlier_groups:
            return True
        previous = self._extractor.earlier_groups[0]
        if previous.mask.bit_count() < 2 or set(previous.pitches).issuperset(group.pitches):
            return False
        if self.estimate and not group.mask & ~self.estimate.chord.mask:
            return is_alone and not self._broken_chord_countdown
        return is_alone or (not self._broken_chord_countdown and group.mask.bit_count() > 2)

    def _add_expected_third(self, chord: Chord, third_probabilities: FloatArray) -> Chord:
        """Add the most probable third to a power chord or a sus2, if it may still be played.

        That is assumed only if the performer has recently played a broken chord.
        """
        if chord.third or _PERFECT_FOURTH in chord.intervals:
            return chord
        if self._extractor.bass_tracker.broken_chord_fraction < MIN_BROKEN_CHORD_FRACTION:
            return chord
        third = THIRDS[int(third_probabilities[chord.root].argmax())]
        return (
            Chord.from_root(chord.root, (*chord.intervals, third), chord.bass) if third else chord
        )

    # Inference from the classifier.

    def _infer_chord(
        self,
        group: OnsetGroup,
        held: tuple[int, ...],
        class_probabilities: FloatArray,
        third_probabilities: FloatArray,
    ) -> ChordEstimate | None:
        """Return an estimate of the most probable chord, or None if the evidence is too weak.

        Restarts `_broken_chord_countdown` if the chord was played as a broken chord.
        """
        root, third_index = divmod(int(third_probabilities.argmax()), len(THIRDS))
        probability = third_probabilities[root, third_index]
        probability_by_class = class_probabilities[root] * CLASS_TO_THIRD[:, third_index]
        chord_class = int(probability_by_class.argmax())
        chord, current = CHORD_BY_CLASS[chord_class].transpose_by(root), self.estimate
        is_current = self._has_root_and_third(chord)

        segment = None if self._extractor.is_new_bass else self._extractor.bass_tracker.segment
        bass_group = segment.first_group if segment else group
        is_bass_in_chord = is_in_mask(bass_group.lowest_pitch, chord.mask)
        played_mask = group.mask | build_mask(held)
        is_after_current = not current or bass_group.start_s > current.first_group.start_s
        if segment and is_bass_in_chord and (is_after_current or is_current):
            played_mask |= segment.mask

        is_supported = self._is_supported_by_notes(chord, probability, group, held)
        is_broken = bass_group.mask.bit_count() < 3 and (
            bass_group is not group or self._broken_chord_countdown
        )
        if is_supported and is_broken and is_bass_in_chord:
            self._broken_chord_countdown = BROKEN_CHORD_TIMEOUT

        if current and not is_current:
            if probability < _get_probability(third_probabilities, current.chord) + SWITCH_MARGIN:
                return None
            is_single_upper_note = segment and len(group.pitches) == 1 and not is_bass_in_chord
            if is_single_upper_note and not (group.mask | bass_group.mask) & ~current.chord.mask:
                return None  # the notes are still an arpeggio of the current chord
        elif current and group is not self._deciding_group:
            changes_class = (
                probability_by_class[chord_class] > CLASS_CHANGE_THRESHOLD * probability
                and chord_class != get_chord_class(current.chord)
                and chord.mask & ~current.chord.mask & played_mask  # a new tone was played
                and not self._get_recent_mask(group) & ~chord.mask  # and no non-chord tone
            )
            if not changes_class:
                return current if probability > CONFIDENCE_THRESHOLD else None
        if not (is_supported or (current and self._broken_chord_countdown)):
            return None
        chord = _fit_extensions(chord, group, bass_group, played_mask)
        if self._is_inversion(chord, group, bass_group, played_mask):
            chord = chord._replace(bass=bass_group.lowest_pitch % 12)
        return ChordEstimate(chord, self._find_first_group(chord, group, bass_group))

    def _is_supported_by_notes(
        self, chord: Chord, probability: float, group: OnsetGroup, held: tuple[int, ...]
    ) -> bool:
        """Return whether enough tones of `chord` were played.

        A line of single notes that do not overlap needs three chord tones and no other note.
        """
        min_overlap = 2 if self._broken_chord_countdown else 3
        if len(group.pitches) == 1 and len(self._keyboard.sounding_pitches) < min_overlap:
            line_mask = self._get_recent_mask(group, max_groups=3)
            is_arpeggio = not line_mask & ~chord.mask and line_mask.bit_count() > 2
            return probability > CONFIDENCE_THRESHOLD and is_arpeggio
        tone_count = ((self._get_recent_mask(group) | build_mask(held)) & chord.mask).bit_count()
        is_polyphonic = group.mask.bit_count() > 1 or build_mask(held).bit_count() > 1
        return tone_count >= (2 if is_polyphonic and probability > CONFIDENCE_THRESHOLD else 3)

    def _is_inversion(
        self, chord: Chord, group: OnsetGroup, bass_group: OnsetGroup, played_mask: int
    ) -> bool:
        """Return whether the lowest note of `bass_group` should be named as the bass of `chord`."""
        if self.estimate and bass_group.start_s < self.estimate.first_group.start_s:
            return False
        bass_pitch = bass_group.lowest_pitch
        interval = (bass_pitch - chord.root) % 12
        if bass_group.mask.bit_count() > 2:
            return is_in_mask(chord.root, played_mask) and interval in chord.intervals[:4]
        # A single fifth, or a note inside an arpeggio, is seldom intended as the bass.
        max_bass_pitch = self._extractor.bass_tracker.mean_bass_pitch + MAX_INVERSION_BASS_OFFSET
        return (
            interval == chord.third
            and bass_pitch < max_bass_pitch
            and self._keyboard.is_sounding(bass_pitch)
            and bass_group is not group
        )

    def _find_first_group(
        self, chord: Chord, group: OnsetGroup, bass_group: OnsetGroup
    ) -> OnsetGroup:
        """Return `bass_group` if `chord` is a broken chord that started there, else `group`."""
        is_recent = 0 <= group.beat - bass_group.beat <= MAX_BACKDATING_BEATS
        if not (is_recent and is_in_mask(bass_group.lowest_pitch, chord.mask)):
            return group
        if not self.estimate or bass_group.start_s > self.estimate.first_group.start_s:
            return group if bass_group.mask & ~chord.mask else bass_group
        # The current estimate has this bass note too. Replace it from its start only if it was
        # premature, that is, if all notes of the segment fit the new chord.
        segment = self._extractor.bass_tracker.segment
        was_premature = segment and not segment.mask & ~chord.mask
        return bass_group if bass_group is self.estimate.first_group and was_premature else group


def _sum_by_third(class_probabilities: FloatArray) -> tuple[FloatArray, float]:
    """Return `third_probabilities` and the probability of no chord."""
    sums = class_probabilities @ CLASS_TO_THIRD
    sums[:, THIRDS.index(None)] *= NO_THIRD_WEIGHT
    return sums[:, :-1], float(sums[:, -1].sum())


def _get_probability(third_probabilities: FloatArray, chord: Chord) -> float:
    return float(third_probabilities[chord.root, THIRDS.index(chord.third)])


def _fit_extensions(
    chord: Chord, group: OnsetGroup, bass_group: OnsetGroup, played_mask: int
) -> Chord:
    """Return `chord` with only the sixth, seventh and extensions that were played."""
    if len(chord.intervals) > 3 and not is_in_mask(chord.pitch_classes[3], played_mask):
        triad_class = get_chord_class(Chord(0, chord.intervals[:3], 0))
        chord = CHORD_BY_CLASS[triad_class].transpose_by(chord.root)
    if group.mask.bit_count() > 2:
        voiced = match_chord_on_root(chord.root, group.mask | 1 << bass_group.lowest_pitch % 12)
        if voiced and voiced.third == chord.third:
            return voiced
    return chord
