"""Telling installed libraries from a user's own code, and finding their versions."""

import functools
import os
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

USER_FILE_PREFIX = "hpsearch_user_"
"""Begins the name of the module that is made from a file such as `my_model.py:fit`."""
_LIBRARIES = (f"{sysconfig.get_path('stdlib')}{os.sep}", f"{Path(__file__).parent.parent}{os.sep}")


def is_library(path: str) -> bool:
    if "site-packages" in path or "dist-packages" in path:
        return True
    if path.startswith(("<frozen", *_LIBRARIES)):
        return True
    file = Path(path)
    return any(part.name in _installed_in(part.parent) for part in (file, *file.parents))


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """Return the files and folders that pip has put into this one, as with --target."""
    records = (package.read_text("RECORD") or "" for package in distributions(path=[str(folder)]))
    lines = (line for record in records for line in record.splitlines())
    return {line.partition(",")[0].partition("/")[0] for line in lines}


def versions_of(modules: list[str]) -> dict[str, str]:
    """Return the versions of Python and of the installed packages that provide these modules."""
    # A command's own Python runs this function's source too, so it imports for itself.
    import platform
    from importlib import metadata

    versions = {"python": platform.python_version()}
    providers = None
    for module in modules:
        try:
            versions[module] = metadata.version(module)
        except metadata.PackageNotFoundError:
            providers = providers or metadata.packages_distributions()
            versions.update({name: metadata.version(name) for name in providers.get(module, [])})
    return versions
