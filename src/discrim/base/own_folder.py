"""Where the Windows download keeps the little that it writes for itself."""

from pathlib import Path

import click

from discrim.version import __version__


def own_folder() -> Path:
    """Return the path of a folder that belongs to this user and this version, and may not exist.

    The download's own folder will not serve, since it may be read-only or shared between users.
    """
    return Path(click.get_app_dir("discrim", roaming=False), __version__)
