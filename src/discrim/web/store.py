"""What the server remembers: files in a private folder, under names that cannot be guessed."""

import contextlib
import re
import secrets
import shutil
import sqlite3
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from discrim.base.messages import DiscrimError

T = TypeVar("T")

_MOST_FILES = 2000
_MOST_STORED_BYTES = 8 << 30
_PREFIX, _CLAIM = "discrim-page-", "claim"


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """Removed at the end or, if the process is killed, when the next server starts.

    A running server holds its folder's claim. SQLite gives a lock that ends with the process,
    on every system.
    """
    for claim in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_CLAIM}"):
        if _abandoned(claim):
            shutil.rmtree(claim.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        contextlib.closing(sqlite3.connect(Path(folder, _CLAIM))) as held,
    ):
        held.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 1")
        yield Path(folder)


def _abandoned(claim: Path) -> bool:
    address = f"{claim.absolute().as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, timeout=0, uri=True)) as found:
            return bool(found.execute("PRAGMA user_version").fetchone() == (1,))
    except sqlite3.Error:
        return False


def new_key() -> str:
    return secrets.token_urlsafe(18)


class Recent(Generic[T]):
    """Keeps the items most recently used."""

    def __init__(self, most: int) -> None:
        self._items: OrderedDict[str, T] = OrderedDict()
        self._most = most
        self._lock = threading.RLock()

    def add(self, item: T, key: str | None = None) -> str:
        key = key or new_key()
        with self._lock:
            self._items[key] = item
            while len(self._items) > 1 and self._too_full():
                self._dropped(self._items.popitem(last=False)[1])
        return key

    def get(self, key: str) -> T | None:
        with self._lock:
            if key in self._items:
                self._items.move_to_end(key)
            return self._items.get(key)

    def __getitem__(self, key: str) -> T:
        if (item := self.get(key)) is None:
            raise DiscrimError("forgotten")
        return item

    def values(self) -> list[T]:
        with self._lock:
            return list(self._items.values())

    def _too_full(self) -> bool:
        return len(self._items) > self._most

    def _dropped(self, item: T) -> None:
        pass


@dataclass(frozen=True)
class Stored:
    path: Path
    name: str  # As the user knows it.
    size: int


class Files(Recent[Stored]):
    def __init__(self, folder: Path) -> None:
        super().__init__(_MOST_FILES)
        self._folder = folder

    def fresh_path(self, name: str) -> Path:
        """Of the user's name for a file, only the ending is kept, since it tells the format."""
        suffix = PurePosixPath(name).suffix
        return self._folder / (
            secrets.token_hex(16) + (suffix if re.fullmatch(r"\.[A-Za-z]{1,8}", suffix) else "")
        )

    def keep(self, path: Path, name: str) -> str:
        return self.add(Stored(path, name, path.stat().st_size))

    def _too_full(self) -> bool:
        return (
            super()._too_full()
            or sum(each.size for each in self._items.values()) > _MOST_STORED_BYTES
        )

    def _dropped(self, item: Stored) -> None:
        with contextlib.suppress(OSError):  # Windows cannot remove a file that is being read.
            item.path.unlink()
