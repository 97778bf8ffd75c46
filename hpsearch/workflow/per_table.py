"""Analysing and writing each table of a suite, in worker processes where that is quicker."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import loky
import pandas as pd

from hpsearch.analysis.standings import TableShare, share_of
from hpsearch.errors import UserError
from hpsearch.results.metadata import Metadata
from hpsearch.results.results import Results
from hpsearch.workers.executor import Job, Shared, open_executor, thread_limits
from hpsearch.workers.garbage import skip_collecting_at_exit
from hpsearch.workflow.comparison import Comparison, View
from hpsearch.workflow.folders import Output

# Without figures to draw, so many tables take as long as worker processes take to start.
_TABLES_WORTH_WORKERS = 8


class Digest(NamedTuple):
    """All that a suite keeps of one table."""

    metadata: Metadata
    errors: pd.DataFrame
    share: TableShare


@dataclass(frozen=True)
class TableWork:
    """What is done with each table: it is analysed once, and written if it has a folder."""

    view: View
    folders: dict[str, Path]
    output: Output

    def digests(
        self, tables: Iterable[tuple[str, Results]], count: int, jobs: int | None = None
    ) -> dict[str, Digest]:
        """Work through `count` tables, each of which is taken only when a process is free."""
        jobs = min(jobs or loky.cpu_count(), count)
        if jobs == 1 or (count < _TABLES_WORTH_WORKERS and not self.output.report):
            return {table[0]: self._digest(table) for table in tables}
        digests, shared = {}, Shared.of(self)
        with open_executor(None) as executor:
            executor.use_processes(jobs)
            work = (Job(TableWork._digest_in_worker, shared, table, retries=2) for table in tables)
            for (name, _), _, reply in executor.run(work, lambda slot: thread_limits(1)):
                if reply.error:
                    raise UserError(f"The report on {name} was not made. {reply.error}")
                digests[name] = reply.value
        return digests

    def _digest_in_worker(self, table: tuple[str, Results]) -> Digest:
        skip_collecting_at_exit()
        return self._digest(table)

    def _digest(self, table: tuple[str, Results]) -> Digest:
        name, results = table
        comparison = Comparison(results, *self.view)
        if name in self.folders:
            comparison.write_folder(self.folders[name], self.output)
        return Digest(comparison.metadata, comparison.errors, share_of(comparison.analysis))
