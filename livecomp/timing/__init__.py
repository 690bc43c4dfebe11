"""Musical time: ticks, meter, tempo, and synchronization to MIDI clock."""
