"""One tag for a subject heading, however a database marks and subdivides it."""

import re
from collections.abc import Iterable
from functools import lru_cache

# MeSH's qualifiers. Only they tell "Neoplasms/surgery" from a keyword such as "HIV/AIDS".
_QUALIFIERS = """
    abnormalities|administration & dosage|adverse effects|agonists|analogs & derivatives|analysis
    anatomy & histology|antagonists & inhibitors|biosynthesis|blood|blood supply
    cerebrospinal fluid|chemical synthesis|chemically induced|chemistry|classification
    complications|congenital|contraindications|cytology|deficiency|diagnosis|diagnostic imaging
    diagnostic use|diet therapy|drug effects|drug therapy|economics|education|embryology
    enzymology|epidemiology|ethics|ethnology|etiology|genetics|growth & development|history
    immunology|injuries|innervation|instrumentation|isolation & purification
    legislation & jurisprudence|manpower|metabolism|methods|microbiology|mortality|nursing
    organization & administration|parasitology|pathogenicity|pathology|pharmacokinetics
    pharmacology|physiology|physiopathology|poisoning|prevention & control|psychology
    radiation effects|radiography|radionuclide imaging|radiotherapy|rehabilitation|secondary
    secretion|standards|statistics & numerical data|supply & distribution|surgery
    therapeutic use|therapy|toxicity|transmission|transplantation|trends|ultrasonography
    ultrastructure|urine|utilization|veterinary|virology
"""
_ONE = r"\*?(?:" + re.sub(r"\n\s*", "|", _QUALIFIERS.strip()).replace("&", "(?:&|and)") + r")\*?"
_SUBHEADINGS = re.compile(
    rf"(?: ?/ ?{_ONE})+$"  # PubMed's Neoplasms/blood/*surgery
    rf"| \[{_ONE}(?:, {_ONE})*\]$"  # Cochrane's Neoplasms [blood, *surgery]
    rf"| -- (?i:{_ONE})$"  # CINAHL's Neoplasms -- Surgery
    r"|/[a-z]{2}(?:, [a-z]{2})* \[[^\[\]]*\]$|/$"  # Ovid's Neoplasms/su [Surgery], and Neoplasms/
)
# Not those of A* or *-algebra.
_STAR = re.compile(r"^\*(?=[\w\"(])|(?<=[^\W\d_]{3})\*$|(?<=[\w)]{2}[\d)])\*$")


@lru_cache(2**14)
def main_heading(keyword: str) -> str:
    """Without subheadings, and without the star that marks a major topic.

    >>> [main_heading(each) for each in ("*Tea", "Tea/*adverse effects", "HIV/AIDS")]
    ['Tea', 'Tea', 'HIV/AIDS']
    """
    return _STAR.sub("", _SUBHEADINGS.sub("", " ".join(keyword.split()))).strip()


def main_headings(keywords: Iterable[str]) -> list[str]:
    return list(filter(None, dict.fromkeys(map(main_heading, keywords))))
