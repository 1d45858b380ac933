"""Keeps the download's Matplotlib apart from any other. Python runs this file as it starts.

No list of fonts is shipped for it. It makes one on first use, while the user is choosing a file.
"""

import os

from discrim.base.own_folder import own_folder

# These are meant for another Matplotlib. A backend that this one lacks would stop its import.
for variable in list(os.environ):
    if variable.startswith(("MPL", "MATPLOTLIB")):
        del os.environ[variable]

os.environ["MPLCONFIGDIR"] = str(own_folder() / "matplotlib")
