"""Keeping users' text as text in LaTeX, Markdown and spreadsheets. Jinja does it for HTML."""

import re

import pandas as pd

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # After a line break, these two would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
    "]": "{]}",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{INFINITY}": r"$\infty$",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
}
_NO_GLYPH = "«»ðÐþÞĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų"
_GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi"
_GREEK += " mathrm{o} pi rho varsigma sigma tau upsilon varphi chi psi omega"
_LATEX |= {chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())}


def latex(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)|-(?=-)|[^-]", _latex_character, " ".join(text.split()))


def _latex_character(found: re.Match[str]) -> str:
    character = found[0]
    if character == "-":
        return "-{}" if found.string[found.end()] == "-" else "$-$"
    if character in _LATEX:
        return _LATEX[character]
    # pdfLaTeX stops at most characters beyond the Latin ones; a code keeps it compiling.
    printable = character.isprintable() and ord(character) < 0x17F and character not in _NO_GLYPH
    return character if printable else f"{{[}}U+{ord(character):04X}{{]}}"


def markdown(text: str) -> str:
    text = re.sub(r"[\\`*_<>|$~&#]|\](?=[(\[:])", r"\\\g<0>", " ".join(text.split()))
    # At the start of a line, these would begin a list.
    return re.sub(r"^(\d+(?=[.)] )|(?=[-+] ))", r"\1\\", text)


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip()}\n{fence}"


def for_spreadsheet(frame: pd.DataFrame) -> pd.DataFrame:
    """Put a quote before text that a spreadsheet would run as a formula. Numbers stay numbers."""
    safe = frame.copy()
    for name in frame.select_dtypes(include=["string", "str"]):
        text = frame[name]
        formula = text.str.match(r"\s*[-=+@]|[\t\r]") & pd.to_numeric(text, errors="coerce").isna()
        safe[name] = text.mask(formula.fillna(False), "'" + text)
    return safe
