"""The built-in synthesizer, with output to an audio device or a WAV file."""
