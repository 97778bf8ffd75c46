"""A report's content, before it takes any format. Every string is plain text."""

from collections.abc import Callable, Sequence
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


class BoldMeans(NamedTuple):
    """The sentence of a caption that explains the bold cells, however a format marks them."""

    meaning: str


type Caption = list[str | BoldMeans]
type PrintedColumn = tuple[str, Sequence[str | Cell]]
"""A heading and its cells. Users' names are headings too, so two can be equal."""


@dataclass(frozen=True)
class Tabular:
    """A table to print."""

    name: str
    title: str
    caption_parts: Caption
    columns: Sequence[PrintedColumn]
    text_columns: int = 1
    """This many are aligned left; the others hold numbers."""
    footnotes: Sequence[str] = ()

    def caption_with(self, mark: str) -> str:
        """Return the caption for a format that shows its bold cells by `mark`."""
        return " ".join(
            f"{mark} is {part.meaning}." if isinstance(part, BoldMeans) else part
            for part in self.caption_parts
        )

    @property
    def caption(self) -> str:
        """The caption for the formats that have bold type."""
        return self.caption_with("Bold")

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _ in self.columns]

    @property
    def rows(self) -> list[list[Cell]]:
        rows = zip(*(cells for _, cells in self.columns), strict=True)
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

    @property
    def without_stop(self) -> str:
        """The text in front of the citation, which stands before the full stop."""
        return self.text.removesuffix(".")

    def __str__(self) -> str:
        return f"{self.without_stop} [{', '.join(self.cites)}]." if self.cites else self.text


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
            texts += [table.title, table.caption, *table.headings, *table.footnotes]
            texts += [cell.text for row in table.rows for cell in row]
        return sum(len(text.split()) for text in texts)


class Suggestion(NamedTuple):
    """A report's last words: a command to run next."""

    text: str
    command: str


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
    suggestion: Suggestion | None

    @property
    def first_screen(self) -> Section:
        return Section(self.title, [self.verdict], [self.table], [self.plot] if self.plot else [])

    @property
    def later_sections(self) -> list[Section]:
        return [*self.sections, *self.appendix]

    @property
    def tables(self) -> list[Tabular]:
        """All but the main table."""
        return [table for section in self.later_sections for table in section.tables]

    @property
    def plots(self) -> list[Plot]:
        sections = [self.first_screen, *self.later_sections]
        return [plot for section in sections for plot in section.plots]
