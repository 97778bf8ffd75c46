"""Whom a report cites, as BibTeX entries."""

import re
from collections.abc import Iterable

from hpsearch.readers import public
from hpsearch.results.metadata import Metadata
from hpsearch.searchers.registry import LIBRARIES

HOLM = """@article{holm1979,
  author = {Holm, Sture}, title = {A Simple Sequentially Rejective Multiple Test Procedure},
  journal = {Scandinavian Journal of Statistics},
  volume = {6}, number = {2}, pages = {65--70}, year = {1979}}"""
DEMSAR = """@article{demsar2006,
  author = {Dem{\\v{s}}ar, Janez},
  title = {Statistical Comparisons of Classifiers over Multiple Data Sets},
  journal = {Journal of Machine Learning Research}, volume = {7}, pages = {1--30}, year = {2006}}"""


def keys(entries: Iterable[str]) -> list[str]:
    return re.findall(r"^@\w+\{([^,]+),", "\n".join(entries), re.MULTILINE)


def references(metadata: Metadata) -> list[str]:
    """Return the entries of the libraries and the methods that ran."""
    records = metadata.searchers
    used = [library for record in records for library in record.entry.libraries]
    # A plug-in, such as a user's own sampler, may use any library.
    if not all(record.kind for record in records):
        used += [LIBRARIES[name] for name in metadata.versions if name in LIBRARIES]
    entries = [library.bibtex for library in used] + [record.entry.method for record in records]
    return list(dict.fromkeys(filter(None, entries)))


def sources(metadata: Metadata) -> list[str]:
    """Return the entries of a public table's authors."""
    return public.citations(metadata.table_arguments[0]) if metadata.table_arguments else []


def caveats(*tables: Metadata) -> list[str]:
    """Return the warnings that must go wherever these public tables' numbers do."""
    names = [metadata.table_arguments[0] for metadata in tables if metadata.table_arguments]
    return list(dict.fromkeys(warning for name in names for warning in public.caveats(name)))
