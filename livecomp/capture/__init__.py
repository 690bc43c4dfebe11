"""Always-on recording: capture events go to a journal on disk, and from there to MIDI files."""
