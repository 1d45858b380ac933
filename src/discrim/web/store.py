"""What the server remembers: files in a private folder, and other items, by unguessable keys."""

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

from discrim.base.messages import DiscrimError, Message, Translator

Item = TypeVar("Item")

# Beyond either limit, the files that have been unused the longest are removed.
_MOST_FILES = 2000
_MOST_STORED_BYTES = 8 << 30

_FOLDER_PREFIX = "discrim-page-"
_LOCK_NAME = "claim"
_PLAIN_SUFFIX = re.compile(r"\.[A-Za-z]{1,8}")


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """Yield a new temporary folder, and remove it when the block ends.

    If the process is killed, the next server to start removes it instead. To show that its folder
    is in use, a running server holds a lock on a file there. That file is an SQLite database,
    because SQLite gives a lock that ends with the process, on every system.
    """
    for lock_path in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*/{_LOCK_NAME}"):
        if _is_abandoned(lock_path):
            shutil.rmtree(lock_path.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX, ignore_cleanup_errors=True) as folder,
        contextlib.closing(sqlite3.connect(Path(folder, _LOCK_NAME))) as lock,
    ):
        # In this mode the first write takes the lock, and keeps it until the connection closes.
        lock.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 1")
        yield Path(folder)


def _is_abandoned(lock_path: Path) -> bool:
    """Return whether a server once locked this file, and holds it no more."""
    address = f"{lock_path.absolute().as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, timeout=0, uri=True)) as database:
            version = database.execute("PRAGMA user_version").fetchone()
    except sqlite3.Error:  # It is locked, or is not ours to read.
        return False
    # A server that is just starting has made the file, but has not yet set its version.
    return bool(version == (1,))


class ForgottenError(DiscrimError):
    """A key is unknown: its item was dropped to make room, or the server has been restarted."""

    def __init__(self) -> None:
        super().__init__("forgotten")


class RecentItems(Generic[Item]):
    """A thread-safe store by key, which keeps only the `capacity` items most recently used."""

    def __init__(self, capacity: int) -> None:
        self._items: OrderedDict[str, Item] = OrderedDict()  # From the least recently used.
        self._capacity = capacity
        self._lock = threading.RLock()

    def add(self, item: Item, key: str | None = None) -> str:
        """Store the item and return its key, which is a new random one unless it is given."""
        key = key or secrets.token_urlsafe(18)
        with self._lock:
            self._items[key] = item
            # One item always stays, however large it is.
            while len(self._items) > 1 and self._is_too_full():
                _, oldest = self._items.popitem(last=False)
                self._discard(oldest)
        return key

    def get(self, key: str) -> Item | None:
        """Return the item, which counts as a use of it, or None if there is none."""
        with self._lock:
            if key in self._items:
                self._items.move_to_end(key)
            return self._items.get(key)

    def __getitem__(self, key: str) -> Item:
        """Return the item, or raise `ForgottenError`."""
        item = self.get(key)
        if item is None:
            raise ForgottenError
        return item

    def values(self) -> list[Item]:
        """Return all the items, without counting that as a use."""
        with self._lock:
            return list(self._items.values())

    def _is_too_full(self) -> bool:
        return len(self._items) > self._capacity

    def _discard(self, item: Item) -> None:
        """Free whatever a dropped item holds. By default there is nothing to free."""


@dataclass(frozen=True)
class StoredFile:
    """A file in the server's folder."""

    path: Path
    name: str | Message  # As the user knows it. What was pasted or typed has one in each language.
    size: int  # In bytes.

    def name_in(self, translator: Translator) -> str:
        return self.name if isinstance(self.name, str) else translator.say(self.name)


class FileStore(RecentItems[StoredFile]):
    """The files in the server's folder. To add one, write it at a `fresh_path`, and `keep` it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(_MOST_FILES)
        self._folder = folder

    def fresh_path(self, name: str) -> Path:
        """Return a random path in the folder, for a file that the user knows as `name`.

        Of that name only a plain ending is kept, since it tells the format.
        """
        suffix = PurePosixPath(name).suffix
        if not _PLAIN_SUFFIX.fullmatch(suffix):
            suffix = ""
        return self._folder / (secrets.token_hex(16) + suffix)

    def keep(self, path: Path, name: str | Message) -> str:
        """Take charge of the file that has been written at `path`, and return its key."""
        return self.add(StoredFile(path, name, path.stat().st_size))

    def _is_too_full(self) -> bool:
        if super()._is_too_full():
            return True
        return sum(stored.size for stored in self._items.values()) > _MOST_STORED_BYTES

    def _discard(self, item: StoredFile) -> None:
        with contextlib.suppress(OSError):  # Windows cannot remove a file that is being read.
            item.path.unlink()
