"""Gathers the licence of everything in the download, and writes an index of them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from conda_forge import CondaPackage

_LICENCE_FILE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|OFL)(?!.*\.py[ci]?$)", re.IGNORECASE)
# This wheel lacks its licence's text, which scikit-learn's copy of the same library has.
_TEXT_ELSEWHERE = {"array-api-compat": "sklearn/externals/array_api_compat/LICENSE"}
_SQLITE_LICENCE = "blessing"  # SQLite is in the public domain, and comes with no text.

_INTRODUCTION = """\
The software in this folder, and its licences    本文件夹所含的软件及其许可证

Each licence's text is in the file named after the software, with those of the libraries that are
built into it. Nothing has been modified, though unused files are left out. The source of each part
is published under its name and version, at the place in the last column.

SQLite is in the public domain.

lxml has GNU libiconv built in, under the licence in LGPL-2.1.txt. You may replace lxml, or any
other part, with a build of your own.

The files vcruntime140*.dll, msvcp140*.dll and vcomp140.dll are Microsoft's. They are Distributable
Code of Visual Studio, and may be used only as part of this program, on Windows.
"""


@dataclass(frozen=True)
class Component:
    """A piece of software in the download."""

    name: str
    version: str
    licence: str  # Its short name, such as MIT.
    origin: str
    texts: Sequence[Path]


def conda_components(packages: Iterable[CondaPackage], program: Path) -> list[Component]:
    """Return those of conda-forge's packages of which a DLL has gone into `program`."""
    shipped = {path.name.lower() for path in program.glob("*.dll")}
    components = []
    for package in packages:
        if shipped.isdisjoint(path.name.lower() for path in package.folder.rglob("*.dll")):
            continue
        texts = [
            path
            for path in sorted(package.folder.glob("info/licenses/*"))
            if path.suffix.lower() not in (".docx", ".rtf")  # They repeat the plain text.
        ]
        components.append(
            Component(package.name, package.version, package.licence, "conda-forge", texts)
        )
    return components


def wheel_components(packages: Path) -> list[Component]:
    """Return the Python packages that are installed in this folder."""
    components = []
    for wheel in distributions(path=[str(packages)]):
        texts = [packages / file for file in wheel.files or () if _LICENCE_FILE.match(file.name)]
        if not texts and wheel.name in _TEXT_ELSEWHERE:
            texts = [packages / _TEXT_ELSEWHERE[wheel.name]]
        origin = "this program" if wheel.name == "discrim" else "PyPI"
        components.append(Component(wheel.name, wheel.version, _licence_of(wheel), origin, texts))
    return components


def _licence_of(wheel: Distribution) -> str:
    """Return the licence's short name, from whichever of three fields the wheel has it in."""
    fields = wheel.metadata
    classified = [
        classifier.rpartition(" :: ")[2]
        for classifier in fields.get_all("Classifier", [])
        if classifier.startswith("License ::")
    ]
    # The field `License` comes last, since some wheels have the whole text there.
    names = [*fields.get_all("License-Expression", []), *classified, *fields.get_all("License", [])]
    return str(names[0]).splitlines()[0] if names else "See its text"


def write_licences(components: Iterable[Component], folder: Path) -> None:
    """Write a file of licences for each component, and INDEX.txt. One with none ends the build."""
    lines = [_INTRODUCTION]
    for component in sorted(components, key=lambda component: component.name.lower()):
        if component.texts:
            texts = [
                f"======== {path.name} ========\n\n".encode() + path.read_bytes()
                for path in component.texts
            ]
            (folder / f"{component.name}.txt").write_bytes(b"\n\n".join(texts))
        elif component.licence != _SQLITE_LICENCE:
            raise SystemExit(f"{component.name} has no licence file, so it cannot be handed on.")
        lines.append(
            f"{component.name:<24} {component.version:<12} {component.licence:<52} "
            f"{component.origin}"
        )
    (folder / "INDEX.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
