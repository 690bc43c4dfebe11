"""Readers that extract melodies and their chords from public data sets and from MIDI files."""
