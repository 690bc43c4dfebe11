"""Makes the standard library avoid a function that Wine 8 lacks. It changes nothing in livecomp."""

import _winapi

del _winapi.CopyFile2  # `shutil.copy2` then copies in Python
