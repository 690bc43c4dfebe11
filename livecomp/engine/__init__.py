"""The engine: commands and MIDI in, timed MIDI and events out. No I/O, clock or threads."""
