"""Drawing most of a report's figures in a second process. They are half of a small one's time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import loky
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.report.document import Plot
from hpsearch.report.figures import draw
from hpsearch.report.render.images import images
from hpsearch.workers.executor import Job, Shared, open_executor, thread_limits
from hpsearch.workers.garbage import skip_collecting_at_exit

type Painter = Callable[[Sequence[Plot]], dict[str, bytes]]


@contextmanager
def two_painters(jobs: int | None = None) -> Iterator[Painter]:
    """Yield a function like `images`. Its process gets ready while the caller does other work."""
    if (jobs or loky.cpu_count()) == 1:
        yield images
        return
    with open_executor(None) as executor:
        (slot,) = executor.slots.live()
        nothing = Shared.of(None)

        def start(plots: Sequence[Plot]) -> None:
            executor.start(slot, Job(_draw, nothing, plots, retries=2), _one_thread)

        def paint(plots: Sequence[Plot]) -> dict[str, bytes]:
            # This process takes fewer, since it has yet to load matplotlib.
            here = len(plots) // 3
            start(plots[here:])
            files = images(plots[:here])
            for _, _, reply in executor.run([], _one_thread):
                if reply.error:
                    raise UserError(f"The figures were not drawn. {reply.error}")
                files |= reply.value
            return files

        # It loads all that real figures need, and these wait behind it in the same process.
        point = pd.DataFrame([{"line": "a", "y": 2, "low": 1, "high": 3}])
        start([Plot("warm-up", "", partial(draw.speedups, frame=point, labels={}, x=""))])
        yield paint


def _draw(nothing: None, plots: Sequence[Plot]) -> dict[str, bytes]:
    skip_collecting_at_exit()
    return images(plots)


def _one_thread(slot: str) -> dict[str, str]:
    return thread_limits(1)
