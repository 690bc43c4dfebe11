"""Pickers, prompts and text pages, displayed over the main screen while playback continues."""
