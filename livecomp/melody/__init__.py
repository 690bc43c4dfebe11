"""Melody generation: an evolutionary algorithm that composes over a window of chords.

`generator.py` is the entry point. Each subpackage imports only those listed before it:

- `genome`: the encoding of a melody, and lookup tables for the chords and the preceding music.
- `features`: the numeric features of a melody.
- `model`: the trained models that sample new melodies.
- `fitness`: target selection, the evaluators and the fitness function.
- `evolution`: initialization, mutation, crossover, selection and the generation loop.

`request.py` and `expression.py` do not import numpy, because the real-time process uses them.
"""
