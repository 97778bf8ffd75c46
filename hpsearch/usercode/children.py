"""Letting the processes that a user's code starts find that code, as they do under plain Python.

Such a process imports the main script and other modules from their files. A script that came as a
pickle and a file that came as source have none, so each gets a small one in a temporary folder.
"""

import functools
import multiprocessing
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from hpsearch.usercode.packing import unpack

_SCRIPT = """\
from hpsearch.usercode.children import definitions_beside
globals().update(definitions_beside(__file__))
"""
_module_folders: dict[str, Path] = {}
_is_worker = False


@functools.cache
def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Return this process's temporary folder, which is removed when it exits."""
    return tempfile.TemporaryDirectory(prefix="hpsearch-", ignore_cleanup_errors=True)


def act_as_main_program(start_method: str | None) -> None:
    """Have this worker start processes as the user's own program would."""
    global _is_worker
    _is_worker = True
    sys.modules["__main__"] = sys.modules["__mp_main__"] = ModuleType("__main__")
    # loky has chosen its own method, which other processes do not know.
    multiprocessing.set_start_method(None, force=True)
    if start_method in ("fork", "forkserver", "spawn"):
        # As the default, since set_start_method may be called once, and the user's code may do so.
        chooser: Any = multiprocessing.context._default_context
        chooser._default_context = multiprocessing.get_context(start_method)


def load_packed(packed: bytes) -> Any:
    """Unpack a value in a worker, and make the script that came with it the `__main__` module."""
    value, definitions = unpack(packed)
    if definitions:
        vars(sys.modules["__main__"]).update(definitions)
        # Code that starts no process must not need room on the disk.
        with suppress(OSError):
            folder = _new_folder("__main__")
            (folder / "main.pickle").write_bytes(packed)
            _set_main_script(folder, _SCRIPT)
    return value


def definitions_beside(script: str) -> dict[str, Any]:
    """Return the definitions that `load_packed` has saved for a child process."""
    return unpack(Path(script).with_name("main.pickle").read_bytes())[1]


def share_module(name: str, path: Path, source: bytes) -> None:
    """Let child processes import the module that this source has made."""
    with suppress(OSError):
        folder = _new_folder(name)
        code = f"__file__ = {str(path)!r}\nexec(compile({source!r}, __file__, 'exec'))\n"
        (folder / f"{name}.py").write_text(code, encoding="utf-8")
        sys.path.append(str(folder))
        if _is_worker:
            # A child then has the file's side effects, and a fork server imports it only once.
            _set_main_script(_new_folder("__main__"), f"__import__({name!r})\n")


def _new_folder(module: str) -> Path:
    """Replace a module's folder by one of another name, which no process has cached."""
    if old := _module_folders.pop(module, None):
        shutil.rmtree(old, ignore_errors=True)
        sys.path[:] = [folder for folder in sys.path if folder != str(old)]
    _module_folders[module] = Path(tempfile.mkdtemp(dir=scratch_folder().name))
    return _module_folders[module]


def _set_main_script(folder: Path, code: str) -> None:
    script = folder / "main.py"
    script.write_text(code, encoding="utf-8")
    sys.modules["__main__"].__file__ = str(script)
