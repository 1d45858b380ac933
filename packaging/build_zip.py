"""Builds dist/discrim-<version>-windows.zip on Linux. Run it as `python run.py package`.

The zip has one folder:

    Start 启动.cmd, discrim.cmd, Read me 使用说明.txt    as they are in files/
    examples/
    program/             python.exe with its DLLs, and its standard library in a zip
    program/packages/    discrim and its dependencies, from their Windows wheels
    program/licences/
"""

import argparse
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from conda_forge import PYTHON_VERSION, ROOT, WORK, install_local_python, install_windows_python
from dlls import add_missing_dlls
from licences import conda_components, wheel_components, write_licences

from discrim.version import __version__

ZIP = ROOT / "dist" / f"discrim-{__version__}-windows.zip"
WINDOWS_PYTHON = WORK / "windows-python"

_FILES = Path(__file__).with_name("files")
_PYTHON_NAME = "python" + PYTHON_VERSION.replace(".", "")  # As in python313.dll.

_MOST_MEGABYTES = 180
# Explorer cannot unpack a path of 260 characters. This leaves 120 for the user's own folders.
_LONGEST_PATH = 140

# Polars's usual runtime needs AVX2, which many cheap laptops lack. Its `rtcompat` one does not.
_FURTHER_REQUIREMENTS = ["polars[rtcompat]"]
# Numba would add a quarter to the size, and speeds up only very large fits.
_EXCLUDED_REQUIREMENTS = ["numba", "polars-runtime-32"]

_UNUSED_STANDARD_LIBRARY = [
    "__pycache__",
    "ensurepip",
    "idlelib",
    "site-packages",
    "test",
    "tkinter",
    "turtle*",
    "venv",
]
_UNUSED_EXTENSIONS = ("_ctypes_test", "_test", "_tkinter", "xxlimited")  # How their names begin.
_UNUSED_IN_PACKAGES = [
    # The packages' own programs, documents and tests.
    "bin",
    "share",
    "*.whl",
    "**/tests",
    "onnx/backend/test",
    "onnx/test",
    # What is needed only to compile against them.
    "numpy/_core/include",
    "**/*.c",
    "**/*.cc",
    "**/*.cpp",
    "**/*.h",
    "**/*.lib",
    "**/*.pxd",
    "**/*.pxi",
    "**/*.pyx",
    "**/*.tp",
    # Optional parts that discrim never uses.
    "lxml/objectify.*",
    "matplotlib/mpl-data/sample_data",
    "PIL/_avif.*",
    "PIL/_webp.*",
    "pylopdf_fonts_zh_cn/NotoSerifSC-Regular.otf",
    "sklearn/datasets/images/*.jpg",
    "discrim-*/direct_url.json",  # It names the builder's folder.
]


def main() -> None:
    """Build the zip, and print its path and size."""
    argparse.ArgumentParser(
        "python run.py package", description="Build the Windows zip."
    ).parse_args()
    if sys.platform == "win32":
        raise SystemExit("The zip is built on Linux. On Windows, run this command in WSL.")
    folder = WORK / "download" / f"discrim-{__version__}"
    shutil.rmtree(folder.parent, ignore_errors=True)
    shutil.copytree(_FILES, folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "examples", folder / "examples")
    program = folder / "program"
    packages = program / "packages"

    print("Fetching Python from conda-forge", flush=True)
    conda_packages = install_windows_python(WINDOWS_PYTHON)
    local_python = install_local_python(WORK / "local-python")
    _add_python(program, local_python)

    print("Fetching the Windows wheels", flush=True)
    _add_packages(packages, local_python)
    wheels = wheel_components(packages)

    print("Gathering the licences and DLLs", flush=True)
    _remove_unused(packages)
    add_missing_dlls(program, [WINDOWS_PYTHON, WINDOWS_PYTHON / "Library" / "bin"])
    write_licences([*conda_components(conda_packages, program), *wheels], program / "licences")

    print("Compiling and packing", flush=True)
    _compile(packages, local_python)
    for path in [*folder.glob("*.cmd"), *folder.glob("*.txt")]:
        # The command interpreter loses its place in a file whose lines end in LF alone.
        path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")
    write_zip(folder, ZIP)
    print(f"Wrote {ZIP} ({ZIP.stat().st_size / 1e6:.0f} MB)")


def _add_python(program: Path, local_python: Path) -> None:
    """Put Python in `program`, laid out like python.org's embeddable package.

    The DLLs that it imports are added later, with those that the packages import.
    """
    shutil.copy(WINDOWS_PYTHON / "python.exe", program)
    for extension in (WINDOWS_PYTHON / "DLLs").glob("*.pyd"):
        if not extension.name.startswith(_UNUSED_EXTENSIONS):
            shutil.copy(extension, program)

    # The standard library goes in as one file of bytecode, since Explorer unpacks slowly.
    library = program / "library"
    unused = shutil.ignore_patterns(*_UNUSED_STANDARD_LIBRARY)
    shutil.copytree(WINDOWS_PYTHON / "Lib", library, ignore=unused)
    _compile(library, local_python, "-b")  # Each .pyc beside its source, where a zip needs it.
    with zipfile.ZipFile(program / f"{_PYTHON_NAME}.zip", "w") as archive:
        for path in sorted(library.rglob("*.pyc")):
            archive.write(path, path.relative_to(library))
    shutil.rmtree(library)

    # With this file Python searches these places alone, whatever the registry or environment says.
    search_path = [f"{_PYTHON_NAME}.zip", ".", "packages", "import site"]
    (program / f"{_PYTHON_NAME}._pth").write_text("\n".join(search_path) + "\n", encoding="ascii")


def _add_packages(packages: Path, local_python: Path) -> None:
    """Install discrim and the Windows wheels of its dependencies in the folder `packages`."""
    wheel_folder = WORK / "wheel"
    _uv(local_python, "build", "--wheel", "--clear", "--out-dir", wheel_folder, ROOT)
    (wheel,) = wheel_folder.glob("*.whl")
    excluded = WORK / "excluded.txt"
    excluded.write_text("\n".join(_EXCLUDED_REQUIREMENTS), encoding="ascii")
    _uv(
        local_python,
        "pip",
        "install",
        "--python-platform=x86_64-pc-windows-msvc",
        "--only-binary=:all:",
        "--link-mode=copy",
        f"--excludes={excluded.name}",
        f"--target={packages}",
        f"discrim[onnx] @ {wheel.as_uri()}",
        *_FURTHER_REQUIREMENTS,
    )


def _uv(local_python: Path, *arguments: str | Path) -> None:
    command = [sys.executable, "-m", "uv", "--quiet", *arguments, "--python", local_python]
    if subprocess.call(command, cwd=WORK):
        raise SystemExit("The build failed; see uv's message above.")


def _remove_unused(packages: Path) -> None:
    for pattern in _UNUSED_IN_PACKAGES:
        for path in list(packages.glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)  # It may have gone with its folder.


def _compile(folder: Path, local_python: Path, *options: str) -> None:
    """Compile the folder's modules, so that no start has to, even in a read-only folder.

    A zip has no time zone, so the sources' times change as it is unpacked. So the bytecode is
    marked as valid whatever those times are.
    """
    command: list[str | Path] = [local_python, "-I", "-W", "ignore", "-m", "compileall", "-q"]
    command += ["-j", "0", "--invalidation-mode", "unchecked-hash", "-s", folder, *options, folder]
    subprocess.run(command, check=True)


def write_zip(folder: Path, destination: Path) -> None:
    """Pack the folder. Too long a path or too large a zip ends the build, and leaves no zip."""
    destination.parent.mkdir(exist_ok=True)
    destination.unlink(missing_ok=True)
    draft = folder.with_name(destination.name)
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            name = path.relative_to(folder.parent).as_posix()
            if len(name) > _LONGEST_PATH:
                raise SystemExit(f"This path has more than {_LONGEST_PATH} characters: {name}")
            archive.write(path, name)
    megabytes = draft.stat().st_size / 1e6
    if megabytes > _MOST_MEGABYTES:
        raise SystemExit(f"{draft} has {megabytes:.0f} MB, and the limit is {_MOST_MEGABYTES}.")
    shutil.move(draft, destination)


if __name__ == "__main__":
    main()
