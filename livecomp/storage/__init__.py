"""Reading and writing presets, settings, mappings, models, ratings and chart files."""
