"""The live runtime: four processes around one engine. `ipc/messages.py` shows how they connect."""
