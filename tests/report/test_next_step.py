"""A report ends with the `tune` command for its winner."""

import html
import shlex
from pathlib import Path

import pytest
from samples import MIXED, grid_frame
from toy_tuning import write_toy

import hpsearch
from hpsearch.training.naming import study_arguments


@pytest.mark.slow
def test_the_command_runs_and_finds_what_the_replay_found(cli):
    Path("my <b>'s").mkdir()
    write_toy(Path("my <b>'s"))
    cli("train", "my <b>'s/study.toml", "--set=epochs=2", "--out=cache")
    flags = ["--limit=n_params<=60", "--encoding=categorical", "--score=val_loss", "--budget=12"]
    shown = cli("compare", "cache", "--searchers=optuna-tpe", "--seeds=3", "--out=o", *flags).out
    [command] = [line.strip() for line in shown.splitlines() if "hpsearch tune" in line]
    assert set(shlex.split(command)) > set(flags)
    assert Path("o/report.md").read_text().endswith(f"```sh\n{command}\n```\n")
    page = Path("o/report.html").read_text()
    assert "<b>" not in page and command in html.unescape(page.rpartition("<pre>")[2])

    ran = cli(*shlex.split(command)[1:])
    replayed = hpsearch.read_results("o").searches.iloc[0]
    assert f"val_loss {replayed['val_score']:.6g}" in ran.out and "cache: 0" in ran.out


def test_an_unknown_study_is_a_placeholder_and_a_pausing_winner_a_pruner():
    frames = [grid_frame(MIXED, seed=seed, epochs=3) for seed in range(2)]
    for tables in (frames[0], frames):
        result = hpsearch.compare(tables, ["hyperband", "grid"], seeds=3, budget=9, jobs=1)
        text, command = result.document.suggestion
        assert command == "hpsearch tune STUDY --searcher=optuna-tpe:pruner=hyperband --budget=9"
        assert "hyperband pauses runs" in text and "STUDY" in text


@pytest.mark.slow
def test_a_part_of_a_cache_does_not_name_its_study(cli):
    write_toy(Path())
    cli("train", "study.toml", "--set=epochs=2", "--out=cache")
    table = hpsearch.read_table("cache")
    name = table.params[0]
    for options, study in (({}, "study.toml"), ({"where": {name: table.values(0)[name]}}, "STUDY")):
        result = hpsearch.compare("cache", ["random"], seeds=3, jobs=1, **options)
        assert result.document.suggestion.command.startswith(f"hpsearch tune {study} ")


@pytest.mark.parametrize("settings", [{"api_key": "abc"}, {"data": "/home/me/data.csv"}])
def test_a_cache_records_no_secret_and_no_absolute_path_to_name_its_study(settings):
    assert study_arguments(Path("study.toml"), settings, None) == []
