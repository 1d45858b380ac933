"""Safe handling of files: writing one whole or not at all, and noticing that one has changed.

Failures of the file system become errors that name the file. `EXAMPLES` is the folder of the
example tables.
"""

import os
import secrets
import shutil
import stat
import zlib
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

_WRITE_PERMISSIONS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH

# A stamp reads 1 MB of a file, in so many blocks, which takes about a millisecond.
_STAMPED_BLOCKS = 64
_STAMPED_BLOCK_BYTES = 1 << 14


def unreadable(name: str, error: OSError) -> DiscrimError:
    """Return the error to raise when reading the file called `name` has failed with `error`."""
    if isinstance(error, FileNotFoundError):
        return DiscrimError("no_file", path=name)
    return DiscrimError("cannot_read", path=name, reason=error.strerror or str(error))


def shown_path(path: PathLike) -> str:
    """Return the path as text that a report can hold, with "?" for what is not valid Unicode."""
    return os.fspath(path).encode(errors="replace").decode()


@contextmanager
def _explaining_write_errors(path: PathLike) -> Iterator[None]:
    """Turn an `OSError` in the block into an error that says `path` cannot be written."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        raise DiscrimError("cannot_write", path=shown_path(path), reason=reason) from error


def _writable_target(path: PathLike) -> Path:
    """Return the file that a write to `path` would replace, after following any links.

    A read-only file is refused here, because renaming a draft over it would succeed.
    """
    target = Path(os.path.realpath(path))
    try:
        mode = target.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return target
    if not (mode & _WRITE_PERMISSIONS and os.access(target, os.W_OK)):
        raise DiscrimError("read_only", path=shown_path(path))
    return target


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse outputs that cannot be written, or that would overwrite an input or each other.

    Call it before any work is done, so that a long analysis does not fail at its end.
    """
    existing_inputs = list(filter(os.path.exists, inputs))
    targets: set[Path] = set()
    for output in map(Path, outputs):
        with _explaining_write_errors(output):
            if output.exists() and any(output.samefile(path) for path in existing_inputs):
                raise DiscrimError("output_is_input", path=str(output))
            target = _writable_target(output)
            if target in targets:
                raise DiscrimError("output_twice", path=str(output))
            if target.is_dir() or not target.parent.is_dir():
                raise DiscrimError("output_folder", path=str(output))
        targets.add(target)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a draft file that takes the place of `path` once the block has ended without error.

    After an error the draft is removed, and any file at `path` is as it was. Only a process that is
    killed outright leaves its draft, which is named .discrim-*.part.
    """
    with _explaining_write_errors(path):
        target = _writable_target(path)
    # The draft lies beside the target, since a rename is atomic only within one file system.
    draft = target.with_name(f".discrim-{secrets.token_hex(6)}.part")
    try:
        with _explaining_write_errors(path):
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
    """What tells, on a later reading, that a file's content has not changed.

    A copy may keep a file's time of modification, so some of its bytes are compared too. The time
    of its last change of status will not serve, since a change of permissions moves that.
    """

    path: Path
    name: str  # What messages call the file.
    size: int
    modified_ns: int
    checksum: int  # Of blocks spaced evenly through the file.

    @staticmethod
    def of(path: Path, name: str) -> "Stamp":
        """Return the stamp of the file as it is now."""
        try:
            status = path.stat()
            checksum = _sampled_checksum(path, status.st_size) if path.is_file() else 0
        except OSError as error:
            raise unreadable(name, error) from error
        return Stamp(
            path=path.resolve(),
            name=name,
            size=status.st_size,
            modified_ns=status.st_mtime_ns,
            checksum=checksum,
        )

    def check(self) -> None:
        """Refuse the file if it has changed since the stamp was taken."""
        if Stamp.of(self.path, self.name) != self:
            raise DiscrimError("file_changed", path=self.name)


def _sampled_checksum(path: Path, size: int) -> int:
    """Return the CRC of blocks spaced evenly through a file of `size` bytes."""
    checksum = 0
    with path.open("rb") as stream:
        for start in range(0, size, max(size // _STAMPED_BLOCKS, _STAMPED_BLOCK_BYTES)):
            stream.seek(start)
            checksum = zlib.crc32(stream.read(_STAMPED_BLOCK_BYTES), checksum)
    return checksum
