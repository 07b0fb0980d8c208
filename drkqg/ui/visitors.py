"""Each visitor's conversation. It is kept in memory only, is bounded, and is forgotten when they stay away."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from drkqg.dialogue import Passage, Turn
from drkqg.errors import DrkqgError
from drkqg.retrieval.source import Source

MAX_VISITORS = 500
MAX_TURNS = 300
MAX_UPLOADS = 20
IDLE_SECONDS = 2 * 60 * 60
RELOAD_SECONDS = 15  # A reload looks like leaving, so an upload outlives its page by this long.
UPLOAD = "your document"


def _new_id() -> str:
    return secrets.token_hex(16)


@dataclass
class Entry:
    turn: Turn
    id: str = field(default_factory=_new_id)


@dataclass
class Draft:
    """An answer in progress, or one that was cut short. It is shown, but is not yet history."""

    turn: Turn
    position: int  # The entry that it will replace, or one past the last.
    ended: str = ""  # Why it was cut short.


@dataclass
class Upload:
    """A visitor's document, under the one source name by which its passages are known to be private."""

    filename: str
    document: Source
    name: str = UPLOAD

    def search(self, query: str) -> list[Passage]:
        return self.document.search(query)


class Visitor:
    def __init__(self) -> None:
        self.upload: Upload | None = None
        self.only: list[str] | None = None  # The sources that they chose; None for all.
        self.speaking = threading.Lock()  # Through the API, messages sent together are answered one by one.
        self._lock = threading.RLock()
        self.replace([])

    def replace(self, turns: Iterable[Turn]) -> None:
        """Start a new conversation from these turns."""
        with self._lock:
            self.conversation_id = _new_id()
            self.entries = [Entry(turn) for turn in turns][-MAX_TURNS:]
            self.forgotten = 0  # How many early turns made way for later ones.
            self.draft: Draft | None = None
            self._selected: Entry | None = None

    @property
    def turns(self) -> list[Turn]:
        return [entry.turn for entry in self.entries]

    @property
    def busy(self) -> bool:
        draft = self.draft
        return draft is not None and not draft.ended

    @property
    def selected(self) -> Entry | None:
        """The finished turn in the panels: the one they chose, else the latest. None while a draft is there."""
        with self._lock:
            return self._selected or (self.entries[-1] if self.entries and not self.draft else None)

    def index_of(self, turn_id: str) -> int:
        for index, entry in enumerate(self.entries):
            if entry.id == turn_id:
                return index
        raise DrkqgError("That turn is not in this conversation.")

    def select(self, turn_id: str) -> None:
        """Put a turn in the panels; "" is the draft."""
        with self._lock:
            self._selected = self.entries[self.index_of(turn_id)] if turn_id else None

    def begin(self, message: str, position: int) -> Draft:
        with self._lock:
            if self.busy:
                raise DrkqgError("A reply is on its way: wait for it, or stop it.")
            self.draft, self._selected = Draft(Turn(user=message), position), None
            return self.draft

    def finish(self, draft: Draft) -> None:
        """Make the draft history, unless it was stopped or discarded meanwhile."""
        with self._lock:
            if self.draft is draft and not draft.ended:
                self.draft = None
                self.add(draft.turn, draft.position)

    def add(self, turn: Turn, position: int | None = None) -> tuple[Entry, int]:
        """Store a finished turn, at the end by default. Returns its entry and its number in the conversation."""
        with self._lock:
            position = len(self.entries) if position is None else position
            number = self.forgotten + position
            entry = self._selected = Entry(turn)
            entries = [*self.entries[:position], entry, *self.entries[position + 1 :]]
            self.forgotten += max(0, len(entries) - MAX_TURNS)
            self.entries = entries[-MAX_TURNS:]
            return entry, number

    def stop(self) -> None:
        with self._lock:
            if self.draft and self.busy:
                self.draft.ended = "Stopped."

    def undo(self) -> str:
        """Take back the draft, or else the last turn. Returns the message, if it is now gone from the conversation."""
        with self._lock:
            self.stop()
            draft, self.draft, self._selected = self.draft, None, None
            if draft:
                return draft.turn.user if draft.position == len(self.entries) else ""
            return self.entries.pop().turn.user if self.entries else ""

    def view(self) -> tuple[list[Entry], Draft | None, Entry | None]:
        """The entries, the draft and the selection, all from one instant."""
        with self._lock:
            return list(self.entries), self.draft and replace(self.draft), self.selected


class Request(Protocol):
    session_hash: str | None


@dataclass
class _Stay:
    visitor: Visitor = field(default_factory=Visitor)
    seen: float = 0.0
    sessions: dict[str, bool] = field(default_factory=dict)  # Whether each is still open.


class Visitors:
    """Finds the visitor behind a request.

    Gradio gives each page load and each API client a session. A browser tab also keeps a secret of its own, which
    ties its sessions together across reloads. Both are unguessable, and nothing else leads to a conversation.
    """

    def __init__(
        self, on_forget: Callable[[str], object] = lambda session: None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._on_forget = on_forget
        self._clock = clock
        self._lock = threading.RLock()
        self._stays: OrderedDict[str, _Stay] = OrderedDict()  # The longest unseen is first.
        self._keys: dict[str, str] = {}  # By session.

    def of(self, request: Request) -> Visitor:
        session = request.session_hash
        if not session:
            return Visitor()  # A plain HTTP call with no session has no history, and shares none.
        with self._lock:
            return self._enter(session, self._keys.get(session, f"session:{session}")).visitor

    def newcomer(self) -> Visitor:
        """A visitor with a session of their own, whom only the id of one of their turns leads back to."""
        with self._lock:
            session = _new_id()
            return self._enter(session, f"session:{session}").visitor

    def holding(self, turn_id: str) -> Visitor:
        """The visitor whose conversation has this turn."""
        with self._lock:
            for stay in reversed(self._stays.values()):
                if any(entry.id == turn_id for entry in stay.visitor.entries):
                    return stay.visitor
        raise DrkqgError("No conversation has that turn_id: it may have been cleared, or have expired.")

    def arrive(self, request: Request, secret: str) -> Visitor:
        session = request.session_hash
        with self._lock:
            if session and session not in self._keys and 32 <= len(secret) <= 64:
                stay = self._enter(session, f"tab:{secret}")
                for earlier in list(stay.sessions)[:-8]:
                    del stay.sessions[earlier]
                    self._forget_session(earlier)
            return self.of(request)

    def leave(self, request: Request) -> None:
        with self._lock:
            if (session := request.session_hash) in self._keys:
                self._enter(session, self._keys[session]).sessions[session] = False

    def keep_upload(self, visitor: Visitor, upload: Upload) -> None:
        with self._lock:
            if sum(1 for s in self._stays.values() if s.visitor.upload and s.visitor is not visitor) >= MAX_UPLOADS:
                raise DrkqgError(f"The app already holds {MAX_UPLOADS} visitors' documents: try again later.")
            visitor.upload = upload

    def sweep(self) -> None:
        """Delete the uploads of those who have left, and forget those who have been idle."""
        with self._lock:
            for key, stay in list(self._stays.items()):
                idle = self._clock() - stay.seen
                if idle > IDLE_SECONDS:
                    self._forget(key)
                elif idle > RELOAD_SECONDS and not any(stay.sessions.values()):
                    stay.visitor.upload = None

    def _enter(self, session: str, key: str) -> _Stay:
        stay = self._stays.setdefault(key, _Stay())
        self._stays.move_to_end(key)
        stay.seen = self._clock()
        stay.sessions.setdefault(session, True)
        self._keys[session] = key
        if len(self._stays) > MAX_VISITORS:
            # Those who only looked go first, so that a crowd of passers-by costs nobody a conversation.
            earlier = list(self._stays)[:-1]
            self._forget(next((k for k in earlier if not self._stays[k].visitor.entries), earlier[0]))
        return stay

    def _forget(self, key: str) -> None:
        for session in self._stays.pop(key).sessions:
            self._forget_session(session)

    def _forget_session(self, session: str) -> None:
        del self._keys[session]
        self._on_forget(session)
