"""The numeric features of a melody. `definitions.py` lists the modules that define them."""
