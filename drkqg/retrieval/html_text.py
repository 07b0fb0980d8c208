"""The prose of an HTML page, in the form that `split_article` reads."""

import re

from lxml.html import HtmlElement, HTMLParser, document_fromstring

from drkqg.text import without_controls

_BLOCKS = "address article aside blockquote caption dd details div dt figcaption li main p pre section tr"
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_PROSE = {"head", "script", "style", "noscript", "template", "nav", "footer", "button", "select", "svg"}
_WIKI_FURNITURE = {"navbox", "hatnote", "ambox", "thumb", "toc", "noprint", "mw-ref", "mw-editsection"}
_HIDDEN = re.compile(r"display:\s*none")
_LINE, _CELL = "\u2029", "\ue000"  # Marks that outlast the collapsing of white space.


def html_text(markup: str) -> str:
    """A line for each paragraph, list item or table row, and `== heading ==` for each heading."""
    parser = HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = document_fromstring(" ".join(without_controls(f"{markup}<p>").split()).encode(), parser)
    for element in list(filter(_is_furniture, page.iterdescendants())):
        element.drop_tree()
    _mark_layout(page)
    facts = []
    for box in page.xpath("//table[contains(@class, 'infobox')]"):
        facts += [line for row in box.xpath(".//tr[th and td]") for line in _lines(row)]
        box.drop_tree()
    lines = _lines(page)
    # A wiki's fact box comes first in the markup. It reads better at the end of the introduction.
    end = next((n for n, line in enumerate(lines) if n and line.startswith("== ")), len(lines))
    return "\n".join(lines[:end] + facts + lines[end:])


def _is_furniture(element: HtmlElement) -> bool:
    classes = element.get("class", "").split()
    return (
        element.tag in _NOT_PROSE
        or not _WIKI_FURNITURE.isdisjoint(classes)
        or (element.tag == "sup" and "reference" in classes)  # A footnote's mark. Sphinx gives its links this class.
        or _HIDDEN.search(element.get("style", "")) is not None
    )


def _mark_layout(page: HtmlElement) -> None:
    for element in page.iter(*_BLOCKS.split(), *_HEADINGS, "td", "th", "br"):
        if element.tag in _HEADINGS:
            before, after = f"{_LINE}== ", f" =={_LINE}"
        elif element.tag in ("td", "th"):
            before, after = "", _CELL
        elif element.tag != "tr" and next(element.iterancestors("tr"), None) is not None:  # A row stays one line.
            before, after = " ", ", " if element.tag in ("br", "li") else " "
        elif element.tag == "br" or next(element.iterancestors(*_HEADINGS), None) is not None:
            before, after = " ", " "
        else:
            before, after = _LINE, _LINE
        element.text = before + (element.text or "")
        element.tail = after + (element.tail or "")


def _lines(element: HtmlElement) -> list[str]:
    lines = []
    for line in element.text_content().split(_LINE):
        cells = (" ".join(cell.split()).replace(" ,", ",") for cell in line.split(_CELL))
        label, *values = [cell for cell in cells if cell.strip("=, ")] or [""]
        if values:
            lines.append(f"{label}: {', '.join(value.strip(', ') for value in values).removesuffix('.')}.")
        elif label:
            lines.append(label)
    return lines
