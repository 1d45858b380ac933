"""Where the examples lie, and writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from discrim.base.messages import DiscrimError

PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the examples inside the package; a checkout has them at its top.
EXAMPLES = (
    _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"
)


def unreadable(name: str, error: OSError) -> DiscrimError:
    if isinstance(error, FileNotFoundError):
        return DiscrimError("no_file", path=name)
    return DiscrimError("cannot_read", path=name, reason=error.strerror or str(error))


def shown_path(path: PathLike) -> str:
    """A name that is not valid text could not be written into a report."""
    return os.fspath(path).encode(errors="replace").decode()


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        raise DiscrimError("cannot_write", path=shown_path(path), reason=reason) from error


def _target(path: PathLike) -> Path:
    """The file that a write would replace. Renaming a draft would ignore its being read-only."""
    target = Path(os.path.realpath(path))
    try:
        mode = target.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return target
    if not (mode & 0o222 and os.access(target, os.W_OK)):
        raise DiscrimError("read_only", path=shown_path(path))
    return target


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, outputs that would overwrite an input or each other."""
    sources = list(filter(os.path.exists, inputs))
    seen: set[Path] = set()
    for output in map(Path, outputs):
        with _writing(output):
            if output.exists() and any(map(output.samefile, sources)):
                raise DiscrimError("output_is_input", path=str(output))
            if (target := _target(output)) in seen:
                raise DiscrimError("output_twice", path=str(output))
            if target.is_dir() or not target.parent.is_dir():
                raise DiscrimError("output_folder", path=str(output))
        seen.add(target)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a draft that takes the place of `path` once the block has ended without error."""
    with _writing(path):
        target = _target(path)
    draft = target.with_name(f".discrim-{secrets.token_hex(6)}.part")
    try:
        with _writing(path):
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@dataclass(frozen=True)
class Stamp:
    """What shows that a file is still as it was."""

    path: Path
    name: str
    marks: tuple[int, ...]

    @staticmethod
    def of(path: Path, name: str) -> "Stamp":
        try:
            status = path.stat()
        except OSError as error:
            raise unreadable(name, error) from error
        return Stamp(path.resolve(), name, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def check(self) -> None:
        if Stamp.of(self.path, self.name) != self:
            raise DiscrimError("file_changed", path=self.name)
