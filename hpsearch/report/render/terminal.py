"""A document's first screen and its notes, in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from hpsearch.report.document import Cell, Document, Tabular

# A log has no bold type.
_BOLD_MARK = "*"


def print_document(document: Document) -> None:
    console = Console(highlight=False)
    prose_width = min(console.width, 100)
    if not console.is_terminal:
        console.width, prose_width = 10_000, 100

    def paragraph(text: str, style: str = "") -> None:
        console.print(Text(text, style), width=prose_width)

    def show(table: Tabular) -> None:
        console.print()
        if table.title:
            console.print(Text(table.title, "bold"))
        console.print(_drawn(table))
        for text in (*table.footnotes, table.caption_with(_BOLD_MARK)):
            paragraph(text, "dim")

    console.print()
    paragraph(document.verdict)
    show(document.table)
    for section in document.later_sections:
        if section.in_terminal:
            console.print()
            for text in section.paragraphs:
                paragraph(text)
            for table in section.tables:
                show(table)
    if document.suggestion:
        console.print()
        paragraph(document.suggestion.text)
        console.print(Text(f"  {document.suggestion.command}"), soft_wrap=True)


def _drawn(table: Tabular) -> Table:
    columns = (
        Column(
            Text(heading), justify="left" if i < table.text_columns else "right", overflow="fold"
        )
        for i, heading in enumerate(table.headings)
    )
    drawn = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for row in table.rows:
        drawn.add_row(*map(_marked, row))
    return drawn


def _marked(cell: Cell) -> Text:
    text = f"{cell.text} ({cell.mark})" if cell.mark else cell.text
    return Text(_BOLD_MARK + text, "bold") if cell.bold else Text(text)
