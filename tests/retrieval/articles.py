"""Invented articles, and the files that tests make of them."""

from html import escape

ARTICLES = {
    "Ottoline Varga": (
        "Ottoline Varga was a lighthouse engineer who designed the rotating lens of Skerry Point.\n\n"
        "== Early life ==\n"
        "Varga was born in Teplá in 1871, the third child of a glassblower.\n\n"
        "== Later years ==\n"
        "She retired to an orchard and bred a pear that bears her name.\n\n"
        "== See also ==\n"
        "A list of other lighthouse engineers."
    ),
    "Skerry Point": (
        "Skerry Point is a lighthouse on a granite reef.\n\n"
        "== Tower ==\n"
        "The tower is 47 metres tall and has 212 steps.\n\n"
        "== Engineer ==\n"
        "Ottoline Varga is who the keepers thanked, for Ottoline Varga is the reason that the lamp turns."
    ),
    "Brindle (river)": "The Brindle is a river that rises in the Corve Hills and flows into Lake Ansa.",
    "Brindle (cheese)": "Brindle is a hard cheese made from the milk of sheep and aged for two years.",
    "Jiří Kovář": "Jiří Kovář was a clockmaker who built the astronomical clock of Dolní Lhota.",
    "The Which": "The Which were a folk band that recorded four albums.",
}
REDIRECTS = {"Lady of the Lens": "Ottoline Varga", "Clockmaker": "Jiří Kovář"}


def as_html(title, text):
    lines = filter(None, map(escape, text.splitlines()))
    body = "".join(f"<h2>{line.strip('= ')}</h2>" if line.startswith("==") else f"<p>{line}</p>" for line in lines)
    return f"<html><head><title>{title}</title></head><body><h1>{title}</h1>{body}</body></html>"


def write_pdf(path, pages, password=None):
    from fpdf import FPDF

    pdf = FPDF()
    pdf.set_font("Helvetica", size=12)
    if password is not None:
        pdf.set_encryption(owner_password="owner", user_password=password)
    for text in pages:
        pdf.add_page()
        pdf.multi_cell(90, text=text, align="L")
    pdf.output(str(path))
    return path


def write_zim(path, searchable=True):
    from libzim.writer import Creator, Hint, Item, StringProvider

    class Page(Item):
        def __init__(self, title):
            super().__init__()
            self.name = title

        def get_path(self):
            return self.name.replace(" ", "_")

        def get_title(self):
            return self.name

        def get_mimetype(self):
            return "text/html"

        def get_contentprovider(self):
            return StringProvider(as_html(self.name, ARTICLES[self.name]))

        def get_hints(self):
            return {Hint.FRONT_ARTICLE: True}

    with Creator(path).config_indexing(searchable, "eng") as creator:
        creator.add_metadata("Language", "eng")
        for title in ARTICLES:
            creator.add_item(Page(title))
        for title, target in REDIRECTS.items():
            creator.add_redirection(
                title.replace(" ", "_"), title, target.replace(" ", "_"), {Hint.FRONT_ARTICLE: True}
            )
    return path
