"""What each value of `--source` means."""

from pathlib import Path

from drkqg.errors import DrkqgError
from drkqg.retrieval.client import parse_url
from drkqg.retrieval.index import MANIFEST, DocumentSource, IndexSource
from drkqg.retrieval.mediawiki import MediaWiki, wikipedia
from drkqg.retrieval.sample import sample
from drkqg.retrieval.source import Source
from drkqg.retrieval.web import SearXNG, Web
from drkqg.retrieval.zim import Zim


def open_source(spec: str, data_dir: Path) -> Source:
    match spec.partition(":"):
        case "sample", "", _:
            return sample()
        case "wikipedia", _, language:
            return wikipedia(language.lower() or "en")
        case "web", "", _:
            return Web()
        case "searxng", ":", address:
            return SearXNG(address)
        case "http" | "https", ":", _:
            url = parse_url(spec)
            if not url.path.endswith("api.php"):
                raise DrkqgError(f"A wiki's address must end in api.php, such as https://{url.host}/w/api.php.")
            return MediaWiki(url.host, url)
    path = Path(spec).expanduser()
    if not spec or not path.exists():
        raise DrkqgError(
            f'There is no source "{spec}": give wikipedia, sample, web, searxng:URL, a wiki\'s api.php, '
            "or a file or folder that exists."
        )
    if path.suffix.lower() == ".zim":
        return Zim(path)
    return IndexSource(path) if (path / MANIFEST).exists() else DocumentSource(path, data_dir)
