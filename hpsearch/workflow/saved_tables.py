"""The tables of a suite, whose results stay on disk until one is needed."""

from collections.abc import Generator, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hpsearch.errors import UserError
from hpsearch.results import saved
from hpsearch.results.owners import Identity
from hpsearch.results.results import Results
from hpsearch.workflow.comparison import View
from hpsearch.workflow.folders import table_folders


class SavedTables:
    def __init__(
        self, folders: dict[str, Path], view: View, scratch: TemporaryDirectory[Any] | None = None
    ) -> None:
        """If the folders are in `scratch`, they last as long as this does."""
        self.folders, self.view, self._scratch = folders, view, scratch
        self._metadata = {name: saved.load_metadata(folder) for name, folder in folders.items()}

    def load(self, name: str) -> Results:
        folder = self.folders[name]
        results = saved.load(folder)
        # As text, since NaN equals nothing.
        if saved.load_metadata(folder).model_dump_json() != self._metadata[name].model_dump_json():
            raise UserError(
                f"The results in {folder} have been replaced since this suite was opened. "
                "Open them again."
            )
        return results

    def results(self) -> Generator[tuple[str, Results]]:
        return ((name, self.load(name)) for name in self.folders)

    def identities(self) -> Iterator[tuple[str, Identity]]:
        for name, member in self._metadata.items():
            runs = saved.load_frame(self.folders[name], "runs")
            yield name, Identity(member.origin, member.table_arguments, runs, member.rules.epoch)

    def follow(self, folder: Path) -> None:
        """Read from their new places the tables that a write to `folder` may have moved."""
        for name, path in table_folders(self.folders).items():
            if self.folders[name].resolve().is_relative_to(folder.resolve()):
                self.folders[name] = folder / path
