"""Made-up files in the shapes of real ones, each with its right reading in `answers.json`."""

import json
import re
import shlex
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("misreads")
CASES = json.loads((FOLDER / "answers.json").read_text())


def assert_right(facts, case):
    assert sorted(facts["parameters"]) == sorted(case["parameters"])
    for key in {"configurations", "best_score", "train_seconds", "test", "holes"} & set(case):
        assert facts[key] == pytest.approx(case[key], abs=1e-4), key


def suggested(message):
    """The flags that a message spells out, with the first of any choices."""
    if choice := re.search(r"(--where \S+=)VALUE, from: ([^,]+)", message):
        return shlex.split(choice[1] + choice[2])
    offer = re.search(r"--params \S+$", message)
    return offer and shlex.split(offer[0])


ASKED = {"stopped-epoch.tsv", "tidymodels.csv", "repeat-index.csv", "token-budgets.csv"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
@pytest.mark.slow
def test_a_file_is_read_rightly_or_asked_about(cli, case):
    check = ["check", FOLDER / case["file"], *case["flags"], "--json"]
    if word := case.get("must_ask_about"):
        message = cli(*check, code=2).err.replace(str(FOLDER / case["file"]), "")
        assert word in message and len(message) < 300
        return
    if case["file"] in ASKED:
        message = cli(*check, code=2).err
        assert case["may_ask_about"] in message
        if flags := suggested(message):
            assert_right(json.loads(cli(*check, *flags).out), case)
    else:
        assert_right(json.loads(cli(*check).out), case)
    assert_right(json.loads(cli(*check, *case.get("then", [])).out), case)
