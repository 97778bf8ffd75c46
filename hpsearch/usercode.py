"""Loading `my_file.py:name`."""

import functools
import importlib.util
import sys
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError, unknown


def load_object(path: Path, name: str) -> Any:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    contents = _run(path.resolve(), path.stat().st_mtime_ns)
    if name not in contents:
        own = [key for key, value in contents.items() if callable(value) and key[0] != "_"]
        raise unknown(f"function or class in {path.name} named", name, own)
    return contents[name]


@functools.cache
def _run(path: Path, modified: int) -> dict[str, Any]:
    """Import a file once for each version of it. Like a script, it can import its neighbours."""
    spec = importlib.util.spec_from_file_location(f"hpsearch_user_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise UserError(f"Importing {path.name} raised {error!r}. Mend that file.") from error
    return vars(module)
