"""A Wine of its own for trying the download, with Wine's gaps filled outside the zip."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from conda_forge import install_windows_python

_COMPILER = "x86_64-w64-mingw32-gcc"
_DEBIAN_PACKAGES = "wine wine64 gcc-mingw-w64-x86-64-win32"
_DLL_OVERRIDES = [
    "ucrtbase=n,b",  # Wine's C runtime lacks functions, so Microsoft's is put beside python.exe.
    "vcruntime140,vcruntime140_1,msvcp140,vcomp140=n",  # Wine has these, but a new Windows has not.
    "winedbg.exe=d",  # A crash would wait for the debugger.
    "mscoree,mshtml=d",  # Wine would offer to download these.
]


@dataclass(frozen=True)
class Wine:
    """A Western Windows 10 in the folder `home`. Its browser only notes the links that it gets."""

    home: Path

    @property
    def environment(self) -> dict[str, str]:
        """The variables for Wine's programs. Those of the caller are left out, but for PATH."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LC_CTYPE": "C.UTF-8",
            "WINEPREFIX": str(self.home / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": ";".join(_DLL_OVERRIDES),
        }

    @property
    def drive_c(self) -> Path:
        """The folder that Windows programs see as C:."""
        return self.home / "prefix" / "drive_c"

    def start(self, folder: Path, *command: str, **variables: str) -> subprocess.Popen[bytes]:
        """Start a program in `folder`. It gets pipes, since Python cannot use files under Wine."""
        return subprocess.Popen(
            ["wine", *command],
            cwd=folder,
            env=self.environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def opened_links(self) -> list[str]:
        """Return the links that the browser has been asked to open so far."""
        return (self.home / "links").read_text(encoding="utf-8").splitlines()

    def fill_gaps(self, program: Path) -> None:
        """Change an unpacked copy of the folder `program`, so that it runs under Wine."""
        shutil.copy(self.home / "python" / "ucrtbase.dll", program)
        (program / "_wmi.pyd").unlink()  # It calls a function that Wine lacks, and is optional.

    def end_all_programs(self) -> None:
        """End the programs in this Wine at once, as a power cut would."""
        subprocess.run(["wineserver", "--kill"], env=self.environment, check=False)
        subprocess.run(["wineserver", "--wait"], env=self.environment, check=False)

    def boot(self) -> None:
        """Start Wine's own services and keep them running, so that no timing includes them."""
        subprocess.run(["wineserver", "--persistent"], env=self.environment, check=False)
        self.configure("wineboot")

    def configure(self, *command: str) -> None:
        """Run one of Wine's own programs, whose output is of no interest."""
        subprocess.run(
            ["wine", *command],
            env=self.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )


@contextmanager
def new_wine(home: Path) -> Iterator[Wine]:
    """Set up a Wine in this empty folder, yield it, and then end its programs."""
    if not all(map(shutil.which, ["wine", "wineserver", _COMPILER])):
        raise SystemExit(
            "This check needs Wine and MinGW's C compiler. On Debian or Ubuntu, run:\n"
            f"    sudo apt install {_DEBIAN_PACKAGES}"
        )
    wine = Wine(home)
    install_windows_python(home / "python")  # For its C runtime.
    (home / "links").touch()
    browser = home / "browser"
    browser.write_text('#!/bin/sh\necho "$1" >> "$(dirname "$0")/links"\n', encoding="ascii")
    browser.chmod(0o755)
    try:
        wine.configure("winecfg", "-v", "win10")
        key = r"HKCU\Software\Wine\WineBrowser"
        wine.configure("reg", "add", key, "/v", "Browsers", "/d", str(browser))
        source = Path(__file__).with_name("bcryptprimitives.c")
        library = wine.drive_c / "windows" / "system32" / "bcryptprimitives.dll"
        subprocess.run([_COMPILER, "-shared", "-o", library, source, "-ladvapi32"], check=True)
        wine.end_all_programs()
        wine.boot()
        yield wine
    finally:
        wine.end_all_programs()
