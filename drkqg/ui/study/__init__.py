"""Rating, sharing and studies on the web."""

from drkqg.study.config import read_config
from drkqg.study.protocol import Study
from drkqg.study.store import Store
from drkqg.ui.chat_page import ChatPage
from drkqg.ui.study.chat_rating import ChatRating
from drkqg.ui.study.owner_page import OwnerPage
from drkqg.ui.study.rater_page import RaterPage, open_systems
from drkqg.ui.study.sharing import Sharing


def mount(page: ChatPage) -> None:
    """Add rating and sharing to the chat, and the pages /shared, /owner and, if there is a study, /study."""
    settings = page.settings
    store = Store(settings.data_dir, settings.database, settings.backup_dir)
    ChatRating(page, store)
    Sharing(page, store)
    OwnerPage(page.blocks, store, settings.owner_secret, page.limits)
    if settings.study:
        config = read_config(settings.study)
        RaterPage(page.blocks, Study(config, store, open_systems(config, page.pipeline, settings)), page.limits)
