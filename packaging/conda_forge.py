"""Fetches Python from conda-forge: the Windows build to hand on, and one that runs here."""

import asyncio
import shutil
from dataclasses import dataclass
from pathlib import Path

import rattler

PYTHON_VERSION = "3.13"

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "windows"  # Holds everything that a build fetches or makes on the way.
_CACHE = WORK / "conda-packages"


@dataclass(frozen=True)
class CondaPackage:
    """An installed package of conda-forge."""

    name: str
    version: str
    licence: str
    folder: Path  # The package unpacked by itself, with its licence's text under info/licenses.


def install_windows_python(prefix: Path) -> list[CondaPackage]:
    """Install the Windows Python in `prefix`, and return the packages that make it up."""
    return asyncio.run(_install_python(prefix, rattler.Subdir("win-64")))


def install_local_python(prefix: Path) -> Path:
    """Install the same version of Python for this system in `prefix`, and return its program."""
    asyncio.run(_install_python(prefix, rattler.Subdir.current()))
    return prefix / "bin" / "python"


async def _install_python(prefix: Path, platform: rattler.Subdir) -> list[CondaPackage]:
    records = await rattler.solve(
        ["conda-forge"],
        [f"python={PYTHON_VERSION}"],
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    shutil.rmtree(prefix, ignore_errors=True)
    await rattler.install(records, prefix, cache_dir=_CACHE, platform=platform, show_progress=False)
    return [
        CondaPackage(
            name=record.name.normalized,
            version=str(record.version),
            licence=record.license or "",
            folder=_CACHE / f"{record.name.normalized}-{record.version}-{record.build}",
        )
        for record in records
    ]
