"""A public table has its score's right name, and says what is wrong with it."""

import json

import pytest

from hpsearch.readers import public


def test_only_the_tables_of_hpobench_are_called_leaked():
    warned = [name for name in [*public.TABLES, "car", "hpobench-mlp.csv"] if public.caveats(name)]
    assert warned == [name for name in public.TABLES if name.startswith("hpobench-mlp/")]
    assert len(warned) == 8


@pytest.mark.slow
def test_check_names_the_balanced_accuracy_and_warns_of_the_leak(cli):
    facts = json.loads(cli("check", "hpobench-mlp/vehicle", "--json").out)
    assert (facts["score"], facts["direction"]) == ("val_balanced_accuracy", "maximize")
    assert facts["best_score"] == pytest.approx(0.951570, rel=2e-6)
    assert "almost certainly leaked" in facts["notes"][0]


@pytest.mark.slow
def test_a_part_of_the_table_with_another_score_is_warned_of_too(cli):
    shown = cli("check", "hpobench-mlp/car", "--score=val_f1", "--where=depth=1").out
    assert "Note: The scores of hpobench-mlp are almost certainly leaked" in shown
