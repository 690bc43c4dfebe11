"""Training of a melody style: its generative models, feature targets and evaluators."""
