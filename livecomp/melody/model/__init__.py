"""The trained models that sample rhythms, pitches and note lengths."""
