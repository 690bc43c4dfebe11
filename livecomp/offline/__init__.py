"""The engine on a simulated clock: `render`, `harmonize` and `chords` as library functions."""
