"""Keys and passwords reach the task, and nothing that is stored or compared."""

import json
import shutil
from pathlib import Path

import pytest
from samples import ROOT

import hpsearch
from hpsearch.table.secrets import without_secrets

SECRET = "s3cr3t-0123456789abcdef"


def is_stored(text):
    return any(text.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "settings",
    [
        lambda key: {"wandb_api_key": key, "HF_TOKEN": key, "dbPassword": key},
        lambda key: {"tracking": {"project": "mine", "client_secret": key}},
        lambda key: {"database": f"postgresql://me:{key}@db.example/runs?password={key}"},
        lambda key: {"logins": [f"hf_{key}"]},
    ],
)
def test_a_secret_is_neither_stored_nor_compared(settings):
    def fit(params, seed):
        assert "s3cr3t" in str(params)
        return {"val_loss": params["x"]}

    for key, values in ((SECRET, [1, 2]), (f"{SECRET}-new", [1, 2, 3])):
        table = hpsearch.train(fit, {"x": values}, settings=settings(key), device="cpu")
    hpsearch.compare(table, "random", seeds=2, jobs=1, out="results")
    assert not table.notes and not is_stored("s3cr3t")


def test_a_secret_in_an_older_cache_reaches_no_results_and_is_removed_on_resuming(cli):
    shutil.copytree(ROOT / "tests/formats/1/cache", "cache")
    manifest = json.loads(Path("cache/manifest.json").read_text())
    manifest["fingerprint"]["wandb_api_key"] = SECRET
    Path("cache/manifest.json").write_text(json.dumps(manifest))
    cli("replay", "cache", "--searchers=grid", "--out=results")
    assert (
        SECRET not in Path("results/results.json").read_text() + cli("check", "cache", "--json").out
    )
    study = ROOT / "tests/formats/1/study.toml"
    cli("train", study, "--out=cache", "--device=cpu", "--allow-changed-code")
    assert not is_stored(SECRET)


def test_settings_that_only_sound_secret_are_kept():
    settings = {"max_tokens": 64, "pad_token": "[PAD]", "tokenizer": "bert", "label_key": "y"}
    settings |= {"key_dim": 8, "time_per_token": 1.5, "url": "https://example.org/a?b=1"}
    assert without_secrets(settings) == settings


def test_a_secret_cannot_be_a_parameter():
    with pytest.raises(hpsearch.UserError, match="Make it a setting"):
        hpsearch.train(print, {"api_key": [SECRET], "x": [1, 2]})
