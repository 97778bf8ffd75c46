"""What a table's description says of its values and of how its rows were chosen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import MIXED, ROOT, grid_frame

import hpsearch
from hpsearch.options import ReadOptions
from hpsearch.readers.build import build_table
from hpsearch.readers.importers.export import Export
from hpsearch.readers.roles.assign import assign_roles
from hpsearch.readers.rows import keep_rows
from hpsearch.table.description import Description, describe

TYPED = pd.DataFrame({"x": pd.Series([1.0, True, 1, 0.5], dtype=object), "val_loss": [1, 2, 3, 4]})


def test_pythons_1_and_1_point_0_and_true_stay_apart():
    roles = assign_roles(Export(None, TYPED, ReadOptions(params=["x"])))
    table = build_table("t", TYPED, roles, parse=False)
    stored = Description.model_validate_json(describe(table).model_dump_json())
    assert repr((stored.parameters["x"], stored.best_params)) == "([True, 0.5, 1, 1.0], {'x': 1.0})"
    assert table.parameter_frame()["x"].tolist() == ["True", "0.5", "1", "1.0"]
    numbers = build_table("t", TYPED.iloc[[0, 2]], roles, parse=False)
    assert numbers.parameter_frame()["x"].tolist() == ["1", "1.0"]


@pytest.mark.parametrize(
    "wanted, loss", [("1.0", 1), (1.0, 1), ("true", 2), (True, 2), ("1", 3), (1, 3), ("5e-1", 4)]
)
def test_where_tells_them_apart(wanted, loss):
    assert keep_rows(TYPED, {"x": wanted}, parse=False)["val_loss"].tolist() == [loss]


def test_where_finds_1_point_0_by_1_if_there_is_no_1():
    assert len(keep_rows(TYPED.iloc[[0, 3]], {"x": "1"}, parse=False)) == 1


@pytest.mark.parametrize("rows, sparse", [(42, False), (21, False), (20, True)])
def test_a_table_with_under_half_of_its_combinations_is_sparse(rows, sparse):
    frame = grid_frame(MIXED).sample(rows, random_state=0)
    assert describe(hpsearch.read_table(frame)).sparse == sparse


@pytest.mark.parametrize(
    "values, sparse",
    [
        (np.random.default_rng(0).random(12), True),
        (np.random.default_rng(0).integers(1000, size=30), True),
        (np.logspace(-3, 1, 12), False),
        (np.linspace(0, 1, 12), False),
        (MIXED["rate"], False),
    ],
)
def test_a_tools_log_over_one_continuous_parameter_is_sparse(values, sparse):
    log = pd.DataFrame({"params_x": values, "value": np.cos(values)})
    facts = describe(hpsearch.read_table(log, maximize=True))
    assert (facts.sparse, facts.guided) == (sparse, True)
    plain = describe(hpsearch.read_table(log.set_axis(["x", "val_loss"], axis=1)))
    assert (plain.sparse, plain.guided) == (False, False)


def test_a_studys_grid_is_never_sparse():
    table = hpsearch.read_table(ROOT / "tests/formats/1/cache")
    assert not describe(table).model_copy(update={"holes": 1000}).sparse
    assert describe(replace(table, manifest=None)).model_copy(update={"holes": 1000}).sparse
