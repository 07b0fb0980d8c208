"""The prose of an HTML page, in the form that `split_article` reads."""

import re

import lxml.html

_BLOCKS = "address article aside blockquote caption dd details div dt figcaption li main p pre section summary tr"
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_PROSE = {"head", "script", "style", "noscript", "template", "nav", "footer", "button", "select", "svg"}
_WIKI_FURNITURE = re.compile(
    r"(?:^| )(?:infobox|navbox|sidebar|hatnote|ambox|thumb|toc|noprint|shortdescription"
    r"|reference|references|mw-ref|mw-editsection)(?: |$)"
)
_LINE, _CELL = "\u2029", "\ue000"  # Marks that outlast the collapsing of white space.


def html_text(markup: str) -> str:
    """A line for each paragraph, list item or table row, and `== heading ==` for each heading."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = lxml.html.document_fromstring(re.sub(r"[\x00-\x08\x0b-\x1f]", " ", f"{markup}<p>").encode(), parser)
    for element in list(page.iterfind("*//*")) + page.findall("head"):
        if element.tag in _NOT_PROSE or _WIKI_FURNITURE.search(element.get("class", "")):
            element.drop_tree()
    for block in page.iter(*_BLOCKS.split()):
        if next(block.iterancestors("tr", *_HEADINGS), None) is None:
            _surround(block, _LINE, _LINE)
        else:
            _surround(block, " ", " ")
    for heading in page.iter(*_HEADINGS):
        _surround(heading, f"{_LINE}== ", f" =={_LINE}")
    for cell in page.iter("td", "th"):
        _surround(cell, "", _CELL)
    for line_break in page.iter("br"):
        _surround(line_break, "", " ")
    lines = (
        ": ".join(filter(None, (" ".join(cell.split()) for cell in line.split(_CELL))))
        for line in page.text_content().split(_LINE)
    )
    return "\n".join(line for line in lines if line.strip("= "))


def _surround(element: lxml.html.HtmlElement, before: str, after: str) -> None:
    element.text = before + (element.text or "")
    element.tail = after + (element.tail or "")
