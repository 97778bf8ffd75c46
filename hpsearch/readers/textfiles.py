"""Opening text files as people save them."""

import io
import lzma
import tarfile
import zipfile
import zlib
from compression.zstd import ZstdError
from contextlib import suppress
from pathlib import Path
from typing import IO

import pandas as pd
lazy import chardet
lazy from fsspec.implementations.local import LocalFileSystem
lazy from fsspec.utils import infer_compression

from hpsearch.errors import UserError
from hpsearch.readers import limits
from hpsearch.readers.delimited import repeats_header, split_cells

UNREADABLE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)

# A code page of two bytes would take a Western dash and the letter after it for one character.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251"]
_BLOCK = 2**24


def plain_name(path: Path) -> Path:
    """Return the file's name without the suffix of its compression."""
    return Path(path.stem if infer_compression(path.name) else path.name)


def open_binary(path: Path) -> IO[bytes]:
    """Open a file, through the compression that its name shows."""
    if infer_compression(path.name) == "zip":
        with zipfile.ZipFile(path) as archive:
            if len(names := archive.namelist()) != 1:
                raise UserError(f"{path} holds {', '.join(names)}. Unpack the one to use.")
    file: IO[bytes] = LocalFileSystem().open(str(path), "rb", compression="infer")
    return file


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is compressed."""
    content = io.BytesIO()
    try:
        with open_binary(path) as file:
            # A compressed file shows its size only as it is read.
            while content.write(file.read(_BLOCK)):
                limits.check_bytes(content.tell(), path)
    except UNREADABLE as error:
        raise UserError(f"Cannot read {path}: {error}.") from error
    return content.getvalue()


def read_text(path: Path) -> str:
    return decoded(read_bytes(path), path)


def decoded(content: bytes, path: Path) -> str:
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=limits.MOST_BYTES)
    with suppress(UnicodeDecodeError):
        if found["encoding"]:
            return content.decode(found["encoding"])
    raise UserError(f"{path} is not a text file, or is damaged. Save it as text, in UTF-8.")


def parse_cells(text: str, path: Path) -> pd.DataFrame:
    """Do as `split_cells`, and drop the copies of the header that joining files leaves."""
    cells = split_cells(text, path)
    return cells[~repeats_header(cells)]
