"""Music theory: pitches, chords, keys, scales, scores and chord charts."""
