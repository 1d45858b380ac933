"""Keeps the download's Matplotlib apart from any other. Python runs this file as it starts."""

import os
from importlib import import_module

from discrim.base.own_folder import own_folder


def _isolate_matplotlib() -> None:
    """Drop the settings that are meant for another Matplotlib, and give this one its own folder."""
    for variable in list(os.environ):
        if variable.startswith(("MPL", "MATPLOTLIB")):
            del os.environ[variable]
    folder = own_folder() / "matplotlib"
    os.environ["MPLCONFIGDIR"] = str(folder)

    # On first use Matplotlib opens every font of the system, though the charts use none of them.
    # The variable that stops this must not stay set, since it would hide the Chinese font too.
    if not any(folder.glob("fontlist-*.json")):
        os.environ["MPL_IGNORE_SYSTEM_FONTS"] = "1"
        import_module("matplotlib.font_manager")
        del os.environ["MPL_IGNORE_SYSTEM_FONTS"]


_isolate_matplotlib()
