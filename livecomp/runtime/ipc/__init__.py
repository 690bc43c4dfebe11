"""Inter-process communication: typed channels, their messages, and child processes."""
