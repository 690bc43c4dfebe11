"""What RtMidi does not report, read from each MIDI system's own library."""
