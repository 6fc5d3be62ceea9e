"""How names are spelled: `lambda_1` in SymPy, λ₁ in a terminal and \\lambda_{1} in LaTeX."""

import re

from zerogap.report.derivation import Formula, escape_latex

_LOWER = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
GREEK = dict(zip(f"{_LOWER} {_UPPER}".split(), "αβγδεζηθικλμνξπρστφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
SPELLED = {letter: word for word, letter in GREEK.items()}


def stem(name: str) -> str:
    """The name without its number or subscript."""
    return re.split(r"(?<=.)[_\d]", name, maxsplit=1)[0]


def is_greek(name: str) -> bool:
    return stem(name) in GREEK


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key that puts x2 before x10."""
    return [(letters, int(digits or -1)) for letters, digits in re.findall(r"(\D*)(\d*)", name)]


def fresh(name: str, taken: set[str]) -> str:
    """The name, numbered if it is in `taken`, to which it is then added."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate


def spell(name: str) -> Formula:
    head = stem(name)
    tail = name[len(head) :]
    text = GREEK.get(head, head)
    if re.fullmatch(r"_[0-9]+", tail):
        text += tail[1:].translate(str.maketrans("0123456789", SUBSCRIPTS))
    else:
        text += tail
    return Formula(text, _latex(head) + (f"_{{{_latex(tail.removeprefix('_'))}}}" if tail else ""))


def _latex(name: str) -> str:
    name = SPELLED.get(name, name)
    if name in GREEK:
        return "\\" + name
    if re.fullmatch(r"[A-Za-z]?[0-9]*", name):
        return name
    # Commas and dots mean the same to pdfLaTeX and to a notebook's MathJax, which escapes do not.
    plain = re.sub(r"[ -/:-@\[-`{-~]", lambda match: "," if match[0] in "_," else ".", name)
    return rf"\mathrm{{{escape_latex(plain)}}}"
