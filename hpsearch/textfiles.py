"""Opening text files as people save them."""

import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path

import pandas as pd

UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


def decode(content: bytes) -> str:
    return content.decode()


def read_cells(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False).apply(lambda c: c.str.strip())
