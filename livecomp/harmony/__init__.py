"""Four-part harmonization of a bass line.

`harmonize.harmonize_bass_line` optimizes a complete line; `online.OnlineHarmonizer` handles one
note at a time. Both use either the learned `bach` rule set or the paper's `classic` rule set. "The
paper" is Muñoz et al., "Memetic Music Composition" (see docs/harmony.md).
"""
