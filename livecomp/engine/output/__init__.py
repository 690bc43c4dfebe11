"""Outgoing MIDI messages and capture events."""
