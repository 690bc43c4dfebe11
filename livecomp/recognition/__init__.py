"""Online chord recognition from note and pedal events. The entry point is `ChordRecognizer`.

Note-ons are grouped by time (`onset_grouping`) and turned into a feature vector (`features`). An
MLP gives the probability of each chord (`classifier`), and `decoder` chooses the chord to report.

In this package a "beat" is a position or a duration in quarter notes, and a "mask" is a set of
pitch classes with one bit each, C in bit 0.
"""
