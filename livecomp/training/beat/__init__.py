"""Training of the beat tracker on simulated performances."""
