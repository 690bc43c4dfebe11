"""Chord charts: text such as `Dm7 G7 | Cmaj7 | % | A7b9`, ChordPro, iReal Pro and MusicXML.

`formats.list_songs` chooses the parser, and each parser returns a `model.Chart`.

- Text: `parser` runs `lines` (normalization), `metadata_parser`, `numerals`, `lyrics`,
  `spelling_rules`, `sections`, `bar_parser` (chords and repeats) and `navigation` (jumps).
- ChordPro: `chordpro` translates it to text.
- iReal Pro: `ireal_links`, then `ireal_bars`. MusicXML: `musicxml`, then `lead_sheet_chart`.
  Both take their playing order from `written_form`.

docs/charts-and-midi-files.md gives the syntax.
"""
