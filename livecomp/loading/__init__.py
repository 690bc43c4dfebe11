"""Builds engines and phrase generators from model files, for live and offline runs."""
