"""The test articles in a real MediaWiki with its own search. It tests the protocol, not Wikipedia's ranking."""

from xml.etree import ElementTree

from benchmarks.local_wiki import LocalWiki
from tests.retrieval.articles import ARTICLES, REDIRECTS

PAGES = {
    **ARTICLES,
    **{title: f"#REDIRECT [[{target}]]" for title, target in REDIRECTS.items()},
    "Brindle": "Brindle may refer to a river or a cheese.",
}
# What Wikipedia's Disambiguator extension does, which Debian does not ship.
DISAMBIGUATOR = """
$wgHooks['ParserAfterParse'][] = function ($parser, &$text) {
    if (str_contains($text, 'may refer to')) $parser->getOutput()->setPageProperty('disambiguation', '');
};
"""


def build_wiki(folder):
    wiki = LocalWiki(folder)
    wiki.install(DISAMBIGUATOR)
    wiki.maintain("importDump.php", _write_dump(folder / "pages.xml"))
    wiki.maintain("rebuildtextindex.php")
    return wiki


def _write_dump(path):
    dump = ElementTree.Element("mediawiki", xmlns="http://www.mediawiki.org/xml/export-0.11/", version="0.11")
    for title, text in PAGES.items():
        page = ElementTree.SubElement(dump, "page")
        ElementTree.SubElement(page, "title").text = title
        ElementTree.SubElement(ElementTree.SubElement(page, "revision"), "text").text = text
    ElementTree.ElementTree(dump).write(path, encoding="utf-8")
    return path
