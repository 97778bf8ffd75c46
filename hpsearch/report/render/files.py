"""A document as HTML, Markdown, LaTeX and figure files, and frames as CSV."""

import base64
from pathlib import Path

import jinja2
import pandas as pd

from hpsearch.report.document import Document
from hpsearch.report.render import escape
from hpsearch.report.render.images import images
from hpsearch.report.render.painters import Painter

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("hpsearch.report.render"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= {
    "tex": escape.latex,
    "breakable": escape.breakable_latex,
    "command": escape.command_latex,
    "stacked_heading": escape.stacked_heading,
    "stacked_cell": escape.stacked_cell,
    "md": escape.markdown,
    "md_link": escape.markdown_link,
    "fenced": escape.fenced,
}
# Jinja's own delimiters are all over LaTeX.
_latex_templates = _templates.overlay(
    block_start_string="<%", block_end_string="%>", variable_start_string="<<",
    variable_end_string=">>", comment_start_string="<#", comment_end_string="#>",
)  # fmt: skip


def write_frames(frames: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, frame in frames.items():
        escape.for_spreadsheet(frame).to_csv(folder / f"{name}.csv", index=False)


def write_document(document: Document, folder: Path, paint: Painter = images) -> None:
    drawn = paint(document.plots)
    texts = {
        "report.html": html(document, drawn),
        "report.md": _templates.get_template("report.md").render(document=document),
        "references.bib": document.bibliography,
    }
    for name in ("report.tex", "summary.tex", "methods.tex"):
        texts[name] = _latex_templates.get_template(name).render(document=document)
    one_table = _latex_templates.get_template("table.tex")
    for table in document.tables:
        texts[f"tables/{table.name}.tex"] = one_table.render(document=document, table=table)
    files = {f"figures/{name}": content for name, content in drawn.items()}
    files |= {name: text.encode() for name, text in texts.items()}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def html(document: Document, drawn: dict[str, bytes] | None = None, page: bool = True) -> str:
    """Return a page with everything inside it, or only its body for a notebook."""
    drawn = drawn or images(document.plots, for_paper=False)
    encoded = {p.name: base64.b64encode(drawn[f"{p.name}.svg"]).decode() for p in document.plots}
    return _templates.get_template("report.html").render(document=document, svg=encoded, page=page)
