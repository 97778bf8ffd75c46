"""Each name in the source means one thing, and the tests and the docs follow its layout."""

import ast
import re
from collections import Counter

from samples import ROOT

PACKAGE = ROOT / "hpsearch"
MODULES = [path for path in PACKAGE.rglob("*.py") if not path.stem.startswith("__")]
FOLDERS = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}


def repeated(names):
    return {name for name, count in Counter(names).items() if count > 1}


def test_no_two_modules_share_a_name_unless_it_is_a_librarys():
    assert repeated(path.stem for path in MODULES) == {"optuna"}


def test_no_two_classes_or_aliases_share_a_name():
    nodes = [node for path in MODULES for node in ast.parse(path.read_bytes()).body]
    classes = [node.name for node in nodes if isinstance(node, ast.ClassDef)]
    aliases = [node.name.id for node in nodes if isinstance(node, ast.TypeAlias)]
    assert repeated(classes + aliases) == set()


def test_the_tests_have_the_sources_folders():
    assert {path.parent.name for path in ROOT.glob("tests/*/test_*.py")} == FOLDERS


def test_the_architecture_page_names_every_folder_and_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    assert set(re.findall(r"`(\w+)/`", page)) >= FOLDERS
    assert [
        name for name in re.findall(r"`([\w/]+\.py)`", page) if not (PACKAGE / name).exists()
    ] == []
