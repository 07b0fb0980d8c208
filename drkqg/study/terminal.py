"""A report, printed. What raters and sources wrote reaches the terminal as plain text: no markup, no escape codes."""

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Column, Table

from drkqg.study.report import Report
from drkqg.study.tables import counts, heading, tables


def print_report(report: Report) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(heading(report), style="bold underline")
    console.print(" · ".join(f"{name}: {count}" for name, count in counts(report).items()), soft_wrap=True)
    for table in tables(report):
        console.print(f"\n{table.title}", style="bold")
        console.print(table.note, style="dim", soft_wrap=True)
        print(*_aligned([table.header, *table.rows]), sep="\n")
    for rank, worst in enumerate(report.worst, 1):
        console.print(f"\nWorst reply {rank}: {worst.mean:.2f}, from {worst.system}", style="bold")
        lines = [
            ("Message", worst.turn.user),
            ("Query", worst.turn.query or "no search"),
            *(("Passage", f"{passage.title}: {passage.text}") for passage in worst.turn.knowledge),
            ("Reply", worst.turn.response or ""),
            *(("Comment", comment) for comment in worst.comments),
        ]
        grid = Table.grid(Column(style="dim"), Column(overflow="fold"), padding=(0, 2))
        for label, text in lines:
            grid.add_row(label, _printable(text))
        console.print(grid)


def _aligned(rows: list[list[str]]) -> list[str]:
    """Rich's own tables take seconds over a few thousand raters."""
    rows = [list(map(_printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
