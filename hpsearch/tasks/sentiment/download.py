"""Fetching IMDB and fastText's vectors, once."""

from pathlib import Path

from hpsearch.downloads import Download, data_folder, retrieve
from hpsearch.errors import UserError

DOWNLOADS = {
    "reviews": Download(
        "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
        "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
    ),
    # fastText publishes no checksum; the zip's own CRC is checked as it is read.
    "vectors": Download(
        "https://dl.fbaipublicfiles.com/fasttext/vectors-english/wiki-news-300d-1M.vec.zip", None
    ),
}


def fetch(downloads: dict[str, Download]) -> dict[str, Path]:
    """Return the local copy of each setting's file, and download it first if there is none."""
    paths: dict[str, Path] = {}
    for setting, download in downloads.items():
        try:
            paths[setting] = retrieve(download, data_folder(), progress=True)
        except (OSError, ValueError) as error:
            by_hand = "".join(
                f"\n  {other.url}\n    --set {other_setting}=PATH"
                for other_setting, other in downloads.items()
                if other_setting not in paths
            )
            raise UserError(
                f"Could not download {download.name}: {error}\n"
                f"Fetch these yourself, and give each path as shown:{by_hand}"
            ) from error
    return paths
