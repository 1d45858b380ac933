"""Where the examples lie, and writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from discrim.messages import DiscrimError

PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
# A wheel carries the examples inside the package; a checkout has them at its top.
EXAMPLES = (
    _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"
)


def unreadable(name: str, error: OSError) -> DiscrimError:
    if isinstance(error, FileNotFoundError):
        return DiscrimError("no_file", path=name)
    return DiscrimError("cannot_read", path=name, reason=error.strerror or str(error))


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, outputs that would overwrite an input or each other."""
    sources = [Path(path) for path in inputs if Path(path).exists()]
    seen: set[Path] = set()
    for output in map(Path, outputs):
        if output.exists() and any(output.samefile(source) for source in sources):
            raise DiscrimError("output_is_input", path=str(output))
        if output.resolve() in seen:
            raise DiscrimError("output_twice", path=str(output))
        if output.is_dir() or not output.resolve().parent.is_dir():
            raise DiscrimError("output_folder", path=str(output))
        seen.add(output.resolve())


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a draft that takes the place of `path` once the block has ended without error."""
    target = Path(path).resolve()
    draft = target.with_name(f".discrim-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        reason = error.strerror or str(error)
        raise DiscrimError("cannot_write", path=str(path), reason=reason) from error
    finally:
        draft.unlink(missing_ok=True)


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
