"""The evolutionary operators and the generation loop."""
