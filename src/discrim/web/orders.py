"""An order: a command with its options and files, which repeats exactly whenever it is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from discrim.analysis.analyze import analyze
from discrim.analysis.compare import compare
from discrim.analysis.predict import predict
from discrim.analysis.results import Outcome
from discrim.base.messages import DiscrimError, Translator
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.model.file import read_model
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.web.problems import Asked
from discrim.web.store import StoredFile

# An order's files by role: "data", "model", or an option that takes files. Each has its key.
Files = Mapping[str, Mapping[str, StoredFile]]


@dataclass(frozen=True)
class Order:
    """All that is needed to run one analysis."""

    command: str  # "analyze", "compare" or "predict"; or "model", which only opens one.
    options: Mapping[str, Any]  # As the page sent them, with those that the roles stand for.
    request: Request
    files: Files

    def file(self, role: str) -> StoredFile:
        """Return the first file with this role, and in all but "test" the only one."""
        return next(iter(self.files[role].values()))

    @property
    def source(self) -> StoredFile:
        """The file that its products are named after."""
        return self.file(
            next(role for role in ("data", "parameters", "model") if role in self.files)
        )

    def names(self, translator: Translator) -> dict[str, list[str]]:
        """Return what the user calls the files of each role."""
        return {
            role: [stored.name_in(translator) for stored in files.values()]
            for role, files in self.files.items()
        }

    def run(self, translator: Translator) -> Outcome | Model:
        """Run the command, and return its outcome, which calls the files by the user's names."""
        all_names = self.names(translator)
        names = {role: first for role, (first, *_) in all_names.items()}
        data = self.file("data").path if "data" in self.files else None
        if "model" in self.files:
            model = read_model(self.file("model").path, names["model"])
            return model if data is None else predict(model, data, self.request, names["data"])
        if self.command == "compare":
            return compare(data, self.request, names)
        request = replace(self.request, further_test_names=all_names.get("test", [])[1:])
        return analyze(data, request, names)

    def asked(self) -> Asked:
        """Return the order as the starting point of remedies."""
        return Asked(self.command, self.options, paths_of(self.files), self._table)

    def _table(self) -> Table | None:
        """Return the table of data, or None if there is none that can be opened."""
        if "data" not in self.files:
            return None
        expected: Sequence[str] = [self.request.target] if self.request.target else []
        try:
            return open_table(self.file("data").path, self.request.layout, expected)
        except DiscrimError:
            return None


def paths_of(files: Files) -> dict[str, Path | list[Path]]:
    """Return the path of each role's file, or for "test" a list of them."""
    paths = {role: [stored.path for stored in by_key.values()] for role, by_key in files.items()}
    return {role: listed if role == "test" else listed[0] for role, listed in paths.items()}
