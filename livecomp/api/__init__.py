"""The Python API, which `livecomp` exports and the commands call. Keywords are their flags."""
