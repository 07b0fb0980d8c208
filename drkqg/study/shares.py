"""Permanent links to snapshots of conversations. A link's token is a hash of the key that revokes it."""

import re
from collections.abc import Sequence

from drkqg.dialogue import Turn
from drkqg.errors import DrkqgError
from drkqg.study.records import Share, id_from, pack, random_id, unpack
from drkqg.study.store import Store

NO_SUCH_LINK = "This link has been revoked, or was not copied whole."


def token_of(key: str) -> str:
    return id_from("share", key)


def share(store: Store, turns: Sequence[Turn]) -> str:
    """Store a snapshot and return its key, which only the sharer ever has."""
    key = random_id()
    with store.writing() as transaction:
        transaction.save(Share(id=token_of(key), turns=pack(turns)))
    return key


def shared_turns(store: Store, token: str) -> list[Turn]:
    return unpack(_live_share(store, token).turns)


def revoke(store: Store, key: str) -> None:
    """End the link for good, and erase its snapshot."""
    snapshot = _live_share(store, token_of(key))
    with store.writing() as transaction:
        transaction.save(Share(id=snapshot.id, turns=[]))
    store.erase_backup(snapshot)


def _live_share(store: Store, token: str) -> Share:
    if re.fullmatch("[0-9a-f]{32}", token):
        with store.reading() as session:
            if (snapshot := session.get(Share, token)) and snapshot.turns:
                return snapshot
    raise DrkqgError(NO_SUCH_LINK)
