"""Processing of incoming MIDI: validation, mappings, feedback detection and note routing."""
