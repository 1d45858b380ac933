"""Makes sure that every program and extension finds its DLLs on a Windows with nothing added."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pefile

# The DLLs that are part of Windows 10 itself, among those that Python and the packages import.
# Visual C++'s vcruntime140, msvcp140 and vcomp140 are not, though most computers have them.
_PART_OF_WINDOWS = {
    f"{name}.dll"
    for name in (
        "advapi32",
        "bcrypt",
        "bcryptprimitives",
        "comctl32",
        "crypt32",
        "dbghelp",
        "gdi32",
        "iphlpapi",
        "kernel32",
        "msvcrt",
        "ntdll",
        "ole32",
        "oleaut32",
        "pdh",
        "powrprof",
        "propsys",
        "psapi",
        "rpcrt4",
        "secur32",
        "shell32",
        "user32",
        "userenv",
        "version",
        "winmm",
        "ws2_32",
    )
}
_WINDOWS_API_SET = "api-ms-win-"  # These include the Universal C Runtime.
_BINARY_SUFFIXES = (".exe", ".dll", ".pyd")


def add_missing_dlls(program: Path, sources: Sequence[Path]) -> None:
    """Copy each DLL that is imported but would not be found, from `sources` to beside python.exe.

    One that the folders in `sources` lack too ends the build.
    """
    offered = {path.name.lower(): path for folder in sources for path in folder.glob("*.dll")}
    unchecked = [path for path in program.rglob("*") if path.suffix.lower() in _BINARY_SUFFIXES]
    missing = []
    while unchecked:
        binary = unchecked.pop()
        for name in sorted(imported_dlls(binary) - _dlls_in_reach(binary, program)):
            if name in _PART_OF_WINDOWS or name.startswith(_WINDOWS_API_SET):
                continue
            if name in offered:
                unchecked.append(shutil.copyfile(offered[name], program / name))
            else:
                missing.append(f"{binary.relative_to(program)} imports {name}")
    if missing:
        raise SystemExit(
            "These DLLs are neither in the download nor known to be part of Windows:\n"
            + "\n".join(missing)
        )


def imported_dlls(binary: Path) -> set[str]:
    """Return the names, in lower case, of the DLLs that Windows loads with this file."""
    with pefile.PE(binary, fast_load=True) as image:
        image.parse_data_directories(
            [pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]], import_dllnames_only=True
        )
        entries = getattr(image, "DIRECTORY_ENTRY_IMPORT", [])
        return {entry.dll.decode().lower() for entry in entries}


def _dlls_in_reach(binary: Path, program: Path) -> set[str]:
    """Return the names of the download's DLLs that this file can be sure to find.

    Windows looks beside python.exe and beside the file. A package also loads those that it keeps
    in NAME.libs or NAME/.libs, but another package cannot count on that.
    """
    folders = [program, binary.parent]
    packages = program / "packages"
    if binary.is_relative_to(packages):
        package = binary.relative_to(packages).parts[0]
        folders += [packages / f"{package}.libs", packages / package / ".libs"]
    return {path.name.lower() for folder in folders for path in folder.glob("*.dll")}
