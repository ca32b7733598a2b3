"""Tables as CSV, Markdown and LaTeX. Labels are the user's text, and stay text in each."""

import csv
import io
import re
from typing import Any

from lightcf.recommender.output import FORMULA
from lightcf.util.tables import Table

LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"\dag{}",
}


def as_csv(rows: list[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value

    text = io.StringIO()
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    writer = csv.DictWriter(text, list(names))
    writer.writeheader()
    writer.writerows({name: inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    def line(row: list[str]) -> str:
        return (
            "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split())) for text in row) + " |"
        )

    lines = map(line, [table.header, ["---"] * len(table.header), *table.rows])
    return "\n".join([f"### {table.title}", "", *lines, ""])


def as_latex(table: Table) -> str:
    header, *rows = (
        " & ".join(" ".join(text.split()).translate(str.maketrans(LATEX)) for text in row) + r" \\"
        for row in [table.header, *table.rows]
    )
    opening = rf"\begin{{table}}\centering\caption{{{table.title}}}"
    columns = rf"\begin{{tabular}}{{{'l' * len(table.header)}}}\hline"
    return "\n".join([opening, columns, header + r" \hline", *rows, r"\hline\end{tabular}", r"\end{table}", ""])
