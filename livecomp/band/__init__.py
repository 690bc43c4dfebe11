"""Drum, bass and comping patterns, and the pitches that realize them."""
