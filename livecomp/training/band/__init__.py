"""Learns drum patterns from the Groove MIDI Dataset."""
