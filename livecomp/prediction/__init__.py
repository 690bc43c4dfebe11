"""Prediction of the next chords and their timing. The entry point is `ChordPredictor`."""
