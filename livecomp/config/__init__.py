"""Schemas of presets, device settings and MIDI mappings. Plain data: no I/O and no numpy.

A field's name is its key in the user's files, unless `field(name=...)` gives another. To rename a
field, keep its key that way; tests/compatibility/test_stored_names.py lists all keys.
"""
