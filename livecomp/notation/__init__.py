"""Converts a Score to a lead sheet in MusicXML. No I/O and no clock."""
