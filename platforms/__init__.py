"""Tests on MIDI systems and operating systems that need an emulator or a server of their own."""
