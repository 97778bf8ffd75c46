"""A report's content, before it takes any format. Every string is plain text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

lazy from matplotlib.axes import Axes

# An alias, since a dataclass evaluates its fields' types, and that would load matplotlib.
type Drawing = Callable[[Axes], None]


class Cell(NamedTuple):
    text: str
    bold: bool = False
    link: str = ""
    shade: float = 0
    """From -1 for the worst to 1 for the best."""
    mark: str = ""
    """A footnote's symbol."""


@dataclass(frozen=True)
class Tabular:
    """A table to print."""

    name: str
    title: str
    caption: str
    columns: Mapping[str, Sequence[str | Cell]]
    text_columns: int = 1
    """This many are aligned left; the others hold numbers."""
    footnotes: Sequence[str] = ()

    @property
    def rows(self) -> list[list[Cell]]:
        rows = zip(*self.columns.values(), strict=True)
        return [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Drawing
    inches_high: float = 2.3


class Sentence(NamedTuple):
    text: str
    cites: Sequence[str] = ()
    """Keys of the bibliography."""

    def __str__(self) -> str:
        return f"{self.text[:-1]} [{', '.join(self.cites)}]." if self.cites else self.text


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[Tabular] = ()
    plots: Sequence[Plot] = ()
    in_terminal: bool = False

    @property
    def words(self) -> int:
        texts = [self.title, *self.paragraphs, *(plot.caption for plot in self.plots)]
        for table in self.tables:
            texts += [table.title, table.caption, *table.columns, *table.footnotes]
            texts += [cell.text for row in table.rows for cell in row]
        return sum(len(text.split()) for text in texts)


@dataclass(frozen=True)
class Document:
    title: str
    key: str
    """Keeps its LaTeX labels apart from another report's."""
    verdict: str
    table: Tabular
    plot: Plot | None
    sections: Sequence[Section]
    appendix: Sequence[Section]
    methods: Sequence[Sentence]
    command: str | None
    bibliography: str

    @property
    def first_screen(self) -> Section:
        return Section(self.title, [self.verdict], [self.table], [self.plot] if self.plot else [])

    @property
    def tables(self) -> list[Tabular]:
        return [table for each in (*self.sections, *self.appendix) for table in each.tables]

    @property
    def plots(self) -> list[Plot]:
        later = [plot for each in (*self.sections, *self.appendix) for plot in each.plots]
        return [self.plot, *later] if self.plot else later
