"""A report, printed. What raters and sources wrote reaches the terminal as plain text: no markup, no escape codes."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from drkqg.study.report import Report
from drkqg.study.tables import heading, summary, tables

PIPED_WIDTH = 160


def print_report(report: Report) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    console.print(heading(report), style="bold underline")
    console.print(summary(report))
    for table in tables(report):
        console.print(f"\n{table.title}", style="bold")
        console.print(table.note, style="dim")
        grid = Table(*(Column(name, overflow="fold") for name in table.header), box=box.SIMPLE_HEAD, show_edge=False)
        for row in table.rows:
            grid.add_row(*map(_printable, row))
        console.print(grid)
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


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
