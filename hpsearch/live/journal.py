"""The order in which a tuning got its results, so that the same command gets them so again."""

from collections import deque
from pathlib import Path

from hpsearch.live.choices import Choices
from hpsearch.live.records import Record
from hpsearch.live.trainings import Trainings, Wanted
from hpsearch.table.cache import CacheWriter, Json, read_lines

_MEND = "Delete that file. The finished runs are kept."


class Journal:
    """Gives the results that it holds, and then those of `trainings`, which it adds.

    Each line is true of its run, whether or not the search waits for it. So a search that takes
    another way, as with another budget, can read them all the same.
    """

    def __init__(
        self, path: Path, cache: CacheWriter, choices: Choices, trainings: Trainings
    ) -> None:
        self.path = path
        self.records: dict[int, Record] = {}
        self._cache = cache
        self._choices = choices
        self._trainings = trainings
        lines, self._size = read_lines(path, {"point", "state"}, _MEND)
        self._unread = deque(lines)
        self._unwritten: list[Json] = []
        path.parent.mkdir(exist_ok=True)

    def next(self, wanted: Wanted) -> int:
        """Bring one configuration's record up to date, and return that configuration."""
        while self._unread:
            line = self._unread.popleft()
            configuration = self._choices.number(tuple(line["point"]))
            if self._apply(configuration, line):
                return configuration
        configuration, record = self._trainings.next(wanted)
        line = {"point": self._choices.points[configuration], "state": record.state}
        earlier = self._epochs_of(configuration)
        if record.state == "failed":
            line |= {"kept": len(earlier), "epochs": record.epochs}
        elif record.state == "paused":
            kept = len(earlier) if record.epochs[: len(earlier)] == earlier else 0
            line |= {"kept": kept, "epochs": record.epochs[kept:]}
        self._apply(configuration, line)
        self._unwritten.append(line)
        # What kills the command may kill a worker first. That run has not failed.
        if record.state != "failed":
            self.flush()
        return configuration

    def flush(self) -> None:
        for line in self._unwritten:
            self._size = self._cache.add_line(self.path, self._size, line)
        self._unwritten.clear()

    def _epochs_of(self, configuration: int) -> list[Json]:
        record = self.records.get(configuration)
        return record.epochs if record else []

    def _apply(self, configuration: int, line: Json) -> bool:
        if line["state"] == "finished":
            # The cache holds these epochs, unless its line has been deleted.
            epochs = self._trainings.cached(configuration).get("epochs", [])
        else:
            epochs = self._epochs_of(configuration)[: line["kept"]] + line["epochs"]
        if epochs:
            self.records[configuration] = Record(epochs, line["state"])
        return bool(epochs)
