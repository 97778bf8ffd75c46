"""What a worker process must load to replay a baseline."""

import subprocess
import sys

import pytest
from samples import CATEGORICAL, grid_frame

import hpsearch
from hpsearch.options import ReplayOptions
from hpsearch.replay.batch import Batch, replay_batch
from hpsearch.replay.objective import Objective
from hpsearch.results.costs import Budget
from hpsearch.searchers.spec import parse_searchers
from hpsearch.usercode.packing import pack

WORKER = """
import sys
from hpsearch.workers.processes import load_packed
function, *arguments = load_packed(sys.stdin.buffer.read())
assert len(function(*arguments).searches) == 2
assert not {"pandas", "pydantic", "scipy"} & sys.modules.keys()
"""


@pytest.mark.slow
def test_a_baseline_is_replayed_without_the_heavy_libraries():
    table, rules = hpsearch.read_table(grid_frame(CATEGORICAL)), ReplayOptions()
    [spec] = parse_searchers("random")
    call = pack((replay_batch, Objective.of(table, rules), Batch(spec, [0, 1], Budget(3), rules)))
    subprocess.run([sys.executable, "-c", WORKER], input=call, check=True)
