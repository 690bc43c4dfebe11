"""Training of the chord recognition and chord prediction networks."""
