"""What a report on one table holds, in order."""

from hpsearch.report import curves, landscape, methods, sheets, strips
from hpsearch.report.answer import answer
from hpsearch.report.cautions import cautions
from hpsearch.report.document import Document, Section
from hpsearch.report.findings import Findings


def compose(findings: Findings) -> Document:
    comparison = [
        sheets.to_good(findings),
        sheets.picks(findings),
        sheets.effort(findings),
        sheets.usual_picks(findings),
        *sheets.pruning(findings),
        sheets.to_best(findings),
        *([sheets.times(findings)] if findings.timed else []),
        *sheets.pairs(findings),
    ]
    command = methods.command(findings)
    sections = [
        Section("The comparison", sheets=comparison),
        Section(
            "Along the way",
            pictures=[*curves.pictures(findings), strips.spending_picture(findings)],
            sheets=[*sheets.along_the_way(findings), sheets.baseline(findings)],
        ),
        Section(
            "The table",
            landscape.paragraphs(findings),
            landscape.tables(findings),
            [strips.effects_picture(findings)],
        ),
        Section("Methods", methods.paragraphs(findings), code=[command] if command else []),
    ]
    title = f"Hyperparameter searches on {findings.table['name']}"
    return Document(
        title, answer(findings), cautions(findings), sections, methods.bibliography(findings)
    )
