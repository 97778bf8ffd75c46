"""Fetching a public file once, into the folder for data."""

import os
from dataclasses import dataclass
from pathlib import Path

lazy import pooch


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str | None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def data_folder() -> Path:
    return Path(os.environ.get("HPSEARCH_DATA") or pooch.os_cache("hpsearch")).expanduser()


def retrieve(download: Download, folder: Path, progress: bool = False) -> Path:
    """Return the local copy. It raises OSError if offline, and ValueError for other bytes."""
    url, checksum = download.url, download.sha256
    return Path(pooch.retrieve(url, checksum, download.name, folder, progressbar=progress))
