"""Files of a public repository at one commit, downloaded once and checked each time."""

from dataclasses import dataclass
from pathlib import Path

from hpsearch.downloads import Download, data_folder, retrieve
from hpsearch.errors import UserError

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str
    checksums: dict[str, str]
    """The SHA-256 of each file that is used, by its path."""

    def fetch(self, path: str) -> Path:
        folder = data_folder() / self.name.partition("/")[2]
        try:
            return retrieve(Download(self._address(path), self.checksums[path]), folder)
        except (OSError, ValueError) as error:
            lacking = [
                self._address(other)
                for other in self.checksums
                if other == path or not (folder / Path(other).name).exists()
            ]
            raise UserError(
                f"Could not download {Path(path).name}: {error}\n"
                f"Fetch these yourself, and put them into {folder}:\n  " + "\n  ".join(lacking)
            ) from error

    def _address(self, path: str) -> str:
        return f"{GITHUB}/{self.name}/{self.commit}/{path}"
