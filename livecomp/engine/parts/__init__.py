"""The parts that produce MIDI. Each subclasses `Part` and is driven by the `Sequencer`."""
