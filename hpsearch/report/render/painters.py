"""Drawing in worker processes. Figures are most of a report's time, and a suite has many."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import loky

from hpsearch.errors import UserError
from hpsearch.report.document import Plot
from hpsearch.report.render.images import images
from hpsearch.workers.executor import Job, Shared, open_executor, thread_limits

type Painter = Callable[[Iterable[Plot]], dict[str, bytes]]


@contextmanager
def painters(jobs: int | None = None) -> Iterator[Painter]:
    """Yield a function like `images`, which draws in processes that start when first needed."""
    count = jobs or loky.cpu_count()
    with open_executor(None) as executor:
        executor.use_processes(count)
        nothing = Shared.of(None)

        def paint(plots: Iterable[Plot]) -> dict[str, bytes]:
            files: dict[str, bytes] = {}
            work = (Job(_one, nothing, plot, retries=2) for plot in plots)
            for plot, _, reply in executor.run(work, lambda slot: thread_limits(1)):
                if reply.error:
                    raise UserError(f"The figure {plot.name} was not drawn. {reply.error}")
                files |= reply.value
            return files

        yield paint if count > 1 else images


def _one(nothing: None, plot: Plot) -> dict[str, bytes]:
    return images([plot])
