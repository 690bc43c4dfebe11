"""Three voices that play chord symbols: those of a chart, or those of the `jazz` and `pop` rules.

`slots` divides a bass line into half bars, `estimation` gives each of them a chord, and `voicing`
arranges it. `line` does this for a complete line, and `online` for one note at a time.
"""
