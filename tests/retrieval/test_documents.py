import unicodedata
import zipfile

import docx
import pytest

from drkqg.errors import DrkqgError
from drkqg.retrieval import upload_reader
from drkqg.retrieval.documents import read_document
from drkqg.retrieval.html_text import html_text
from drkqg.retrieval.upload import open_upload
from tests.retrieval.articles import write_pdf

SENTENCE = "The café on the harbour opens at seven and serves crêpes until the last ferry has left."
WRAPPED = SENTENCE.replace("serves ", "serves\n")
TEXTS = {
    "a.txt": f"{WRAPPED}\n\nBring:\ncoins\n",
    "a.md": f"---\ndraft: true\n---\n# Food\n\n{WRAPPED}\n\n## Kit\n\nBring:\n\n- **coins**\n",
    "a.html": f"<h1>Food</h1>\n<p>{WRAPPED}</p>\n<script>x()</script><h2>Kit</h2>Bring:<ul><li>coins</ul>",
    "a.jsonl": f'{{"title": "A", "text": "{SENTENCE}"}}\n{{"title": 1984, "text": "Bring: coins", "url": null}}\n',
}
SAVED_AS = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "blank lines": lambda text: f"\n\n{text}\n \n\n".encode(),
}


def read(path):
    return [(passage.location, passage.text) for passage in read_document(path, path.name)]


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", TEXTS)
def test_files_as_people_save_them(tmp_path, name, saved_as):
    (path := tmp_path / name).write_bytes(SAVED_AS[saved_as](TEXTS[name]))
    headings = ["Food", "Kit"] if name in ("a.md", "a.html") else ["", ""]
    assert read(path) == list(zip(headings, [SENTENCE, "Bring: coins"], strict=True))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.jsonl"])
def test_another_encoding_is_named_not_misread(tmp_path, name, encoding):
    (path := tmp_path / name).write_text(TEXTS[name], encoding=encoding)
    with pytest.raises(DrkqgError, match=f"^{name} is not UTF-8"):
        read(path)


@pytest.mark.parametrize(
    "declared, encoding, text",
    [
        ("windows-1251", "cp1251", "Кава — напой."),
        ("iso-8859-1", "cp1252", "The “café”."),
        ("windows-1252", "utf-8", "The café."),
        ("utf-8", "utf-16", "The café."),
    ],
)
def test_html_is_read_as_unicode_or_in_the_encoding_that_it_declares(tmp_path, declared, encoding, text):
    (path := tmp_path / "a.htm").write_text(f'<meta charset="{declared}"><p>{text}', encoding=encoding)
    assert read(path) == [("", text)]


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
def test_a_terminals_colours_are_left_out(tmp_path, name):
    (path := tmp_path / name).write_text("All \x1b[1;32mtwelve\x1b[0m passed.\a\f")
    assert read(path) == [("", "All twelve passed.")]


def test_the_links_of_a_sphinx_page_keep_their_words():
    assert html_text('<p>Install <a class="reference external" href="x">Python</a> first.') == "Install Python first."


def test_a_pdf_is_cited_by_page_and_its_blank_pages_are_reported(tmp_path, caplog):
    path = write_pdf(tmp_path / "a.pdf", ["", SENTENCE, "Bring coins."], password="")
    assert read(path) == [("page 2", SENTENCE), ("page 3", "Bring coins.")]
    assert "a.pdf has no text on page 1" in caplog.text


def test_a_word_file_is_cited_by_heading_and_its_tables_are_read(tmp_path):
    document = docx.Document()
    document.add_heading("Food")
    document.add_paragraph(SENTENCE)
    document.add_heading("Prices", level=2)
    item, price = document.add_table(1, 2).rows[0].cells
    item.text, price.text = "Crêpe", "4 euros"
    document.save(path := tmp_path / "a.docx")
    assert read(path) == [("Food", SENTENCE), ("Prices", "Crêpe: 4 euros.")]


def test_a_wikis_fact_box_follows_its_introduction_and_its_furniture_goes():
    markup = """<div class="hatnote">For others, see here.</div>
        <table class="infobox vcard"><tr><th colspan=2>Portrait
        <tr><th>Born<td><i style="display: none">0</i>1871<br>Teplá
        </table><p>An engineer.<sup class="reference">[1]</sup></p><h2><div>Life</div></h2><p>Long."""
    assert html_text(markup).splitlines() == ["An engineer.", "Born: 1871, Teplá.", "== Life ==", "Long."]


@pytest.mark.parametrize(
    "name, write, cause",
    [
        ("a.pdf", lambda path: write_pdf(path, ["", ""]), "scan"),
        ("a.pdf", lambda path: write_pdf(path, ["Secret."], password="word"), "password"),
        ("a.pdf", lambda path: path.write_text("not a PDF"), "damaged"),
        ("a.docx", lambda path: path.write_text("not Word"), "damaged"),
        ("a.html", lambda path: path.write_text(""), "no text"),
        ("a.txt", lambda path: path.write_text(" \n"), "no text"),
        ("a.txt", lambda path: None, "No such file"),
        ("a.jsonl", lambda path: path.write_text('\n{"title": "A"}'), 'line 2: "text" is missing'),
        ("a.doc", lambda path: path.write_text("old"), r"\.docx"),
    ],
)
def test_an_unreadable_upload_is_refused_by_its_name_alone(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(DrkqgError, match=cause) as refusal:
        open_upload(tmp_path / name)
    assert name in str(refusal.value) and str(tmp_path) not in str(refusal.value)


def write_packed(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * (upload_reader.MAX_UNPACKED_BYTES + 1))


@pytest.mark.parametrize(
    "name, write",
    [
        ("bytes.txt", lambda path: path.write_bytes(b"x" * (upload_reader.MAX_UPLOAD_BYTES + 1))),
        ("pages.pdf", lambda path: write_pdf(path, ["x"] * (upload_reader.MAX_UPLOAD_PAGES + 1))),
        ("words.txt", lambda path: path.write_text(f"{SENTENCE}\n" * 20_000, encoding="utf-8")),
        ("words.html", lambda path: path.write_text(f"<p>{SENTENCE}" * 20_000, encoding="utf-8")),
        ("packed.docx", write_packed),
    ],
)
def test_an_upload_past_a_limit_is_refused(tmp_path, name, write):
    write(tmp_path / name)
    with pytest.raises(DrkqgError, match="10 MB and 300 pages"):
        open_upload(tmp_path / name)


def test_an_upload_outlives_its_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text(SENTENCE, encoding="utf-8")
    source = open_upload(path)
    path.unlink()
    assert [(passage.title, passage.text) for passage in source.search("cafe")] == [("notes.txt", SENTENCE)]
