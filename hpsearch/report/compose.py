"""What a report on one table holds, in order."""

from hpsearch.report import by, curves, landscape, methods, sheets, strips
from hpsearch.report.answer import answer, is_sparse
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
    opening, notes = answer(findings), cautions(findings)
    if tuning := findings.tuning:
        sections.insert(0, by.section(findings, tuning))
        # It follows a warning of a sparse table, which holds for it too.
        opening.insert(int(is_sparse(findings)), by.answer(findings, tuning))
        notes = by.cautions(tuning) + notes
    title = f"Hyperparameter searches on {findings.table['name']}"
    return Document(title, opening, notes, sections, methods.bibliography(findings))
