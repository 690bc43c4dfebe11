"""Planning, editing and scheduling of the melody."""
