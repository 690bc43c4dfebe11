"""The terminal user interface. It sends commands to a session and displays the session's status."""

import os

# Textual reads this when it is imported. It bounds the wait for a repaint, not the frame rate.
os.environ.setdefault("TEXTUAL_FPS", "250")
