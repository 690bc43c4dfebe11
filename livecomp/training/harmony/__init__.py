"""Training of the bass mode models from Bach's chorales."""
