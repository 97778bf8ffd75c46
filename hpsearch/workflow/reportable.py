"""What a Comparison and a Suite can both do: display, draw and write their report."""

import os
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

import pandas as pd
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from hpsearch.errors import unknown
from hpsearch.report.document import Document
from hpsearch.report.render import files


class Reportable(ABC):
    errors: pd.DataFrame
    folder: Path | None = None
    """Where it was last written."""

    @cached_property
    def document(self) -> Document:
        return self._compose()

    @abstractmethod
    def _compose(self) -> Document: ...

    @abstractmethod
    def write(
        self, out: str | os.PathLike[str], report: bool = True, overwrite: bool = False
    ) -> Path:
        """Write the data and, unless `report` is false, the report. Returns the folder.

        Results in `out` on any other table are replaced only with `overwrite`.
        """

    def plot(self, name: str = "speedup", ax: Axes | None = None) -> Axes:
        """Draw one of the report's figures in your own matplotlib style, on `ax` or a new figure.

        `name` is that of its file in figures/, such as "speedup" or "rank-by-time".
        """
        known = {plot.name: plot for plot in self.document.plots}
        if name not in known:
            raise unknown("figure", name, known)
        if ax is None:
            ax = pyplot.figure(layout="constrained").subplots()
        known[name].draw(ax)
        return ax

    def __repr__(self) -> str:
        return f"{self.document.title}\n{self.document.verdict}"

    def _repr_html_(self) -> str:
        return files.html(self.document, page=False)
