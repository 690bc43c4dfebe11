"""What a melody is scored against. `function.py` contains the whole fitness formula."""
