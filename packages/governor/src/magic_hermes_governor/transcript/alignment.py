"""Match the host's message list, which has no ids, against a branch of the journal.

The host edits old messages, merges neighbours, drops some, invents others and cuts off either
end. So we walk both lists while their fingerprints agree. Where they part, we look for the place
at which they convincingly agree again, and read what lies between as edits.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from ..journal.records import MessageEntry, agreeing, names_a_call, normalized
from ..message import Message
from .stand_in import find_stand_in

NEW = -1
"""In place of an index: the branch does not hold this message."""
SUPERSEDED = -2
"""In place of an index: a stand-in, a stale copy, or an attempt that `/retry` abandoned."""

_CONVINCING_RUN = 4
_CANDIDATES_TRIED = 64


def attempt(prompt: str, reply: str) -> str:
    """Name one try at a turn by the fingerprints of its first two messages."""
    return f"{prompt} {reply}"


class Alignment:
    """Matches each of the host's messages with its place in the branch.

    `matches[i]` is the index in the branch of the host's message `i`, NEW or SUPERSEDED.
    """

    def __init__(
        self,
        branch: Sequence[MessageEntry],
        seen: Sequence[Message],
        keys: list[str],
        read: Callable[[MessageEntry], Message],
        *,
        likely_start: int = 0,
        opens_turn: bool = False,
        abandoned: Collection[str] = (),
        stale: range = range(0),
    ) -> None:
        self._branch, self._seen, self._read = branch, seen, read
        self._opens_turn, self._abandoned = opens_turn, abandoned
        self._known_keys: list[str] = list(map(attrgetter("fingerprint"), branch))
        self._seen_keys = keys
        self.matches = [NEW] * len(seen)
        self.matches[stale.start : stale.stop] = [SUPERSEDED] * len(stale)
        first, start = self._pass_stand_in(stale.stop)
        self.has_stand_in = start > 0
        self.start = start or self._find_start(first, min(likely_start, len(branch)))
        """How many messages at the head of the branch the host has let go of."""
        self._walk(first, self.start)
        ahead = list(takewhile(lambda match: match < 0, self.matches))
        if self.start and not start and ahead.count(NEW) >= 2:
            self._try_from_the_top(first)
        if abandoned and NEW in self.matches:
            self._pass_abandoned_turns()

    def _try_from_the_top(self, first: int) -> None:
        """Align from the start of the branch, and keep that if it explains more.

        The host may bring its list from before a release, and that may open with a retry.
        """
        likely, self.matches = (
            self.matches,
            self.matches[:first] + [NEW] * (len(self._seen) - first),
        )
        self._walk(first, 0)
        if self.matches.count(NEW) <= likely.count(NEW) - 2:
            self.start = 0
        else:
            self.matches = likely

    def _pass_abandoned_turns(self) -> None:
        """Mark the abandoned turns among unknown messages, where the walk does not stop.

        After a retry, the terminal's `/undo` leaves one turn too many stored, so a resume can bring
        back an undone turn and an abandoned attempt together.
        """
        for reply in range(max(self.matches.index(NEW), 1), len(self._seen)):
            if self.matches[reply] == NEW and self._seen[reply].role == "assistant":
                turn = self._abandoned_turn(reply, len(self._branch)) or range(0)
                self.matches[turn.start : turn.stop] = [SUPERSEDED] * len(turn)

    def _pass_stand_in(self, first: int) -> tuple[int, int]:
        """Return the index in each list at which it goes on after the stand-in.

        A stand-in for messages that the branch lacks counts as an ordinary message.
        """
        if found := find_stand_in(self._seen, first):
            at, ref = found
            refs = list(map(attrgetter("ref"), self._branch))
            if ref in refs:
                self.matches[at : at + 2] = SUPERSEDED, SUPERSEDED
                return at + 2, refs.index(ref) + 1
        return first, 0

    def _find_start(self, first: int, likely: int) -> int:
        agreed, length = self._run(first, likely), len(self._seen) - first
        if not length or agreed >= min(length, len(self._branch) - likely) > 0:
            return likely
        places = self._places.get(self._seen_keys[first], [])
        others = places[:1] + places[-_CANDIDATES_TRIED:]
        best = max(others, key=lambda index: self._run(first, index), default=likely)
        # A branch made before its parent let go of anything may be no longer than one exchange.
        whole = max(length - self._opens_turn, 2)
        enough = min(whole, _CONVINCING_RUN) if best < likely else _CONVINCING_RUN
        return best if self._run(first, best) >= max(agreed + 1, enough) else likely

    def _walk(self, seen: int, known: int) -> None:
        while seen < len(self._seen):
            if run := self._run(seen, known):
                self.matches[seen : seen + run] = range(known, known + run)
                seen, known = seen + run, known + run
            elif turn := self._abandoned_turn(seen, known):
                self.matches[turn.start : turn.stop] = [SUPERSEDED] * len(turn)
                seen, known = turn.stop, known - (seen - turn.start)
            elif known >= len(self._branch):
                return
            elif (retry := self._retry_after(seen, known)) is not None:
                self.matches[seen:retry] = [SUPERSEDED] * (retry - seen)
                seen = retry
            elif anchor := self._next_anchor(seen, known):
                gaps = range(seen, anchor[0]), range(known, anchor[1])
                self._pair(*gaps, cautious=len(gaps[0]) != len(gaps[1]))
                seen, known = anchor
            else:
                # Nothing vouches for the tail. The message that opens a turn is the user's new
                # one, and what differs before it may have been rewound rather than edited.
                end = len(self._seen) - self._opens_turn
                gaps = range(seen, end), range(known, len(self._branch))
                if not self._pair(*gaps, cautious=True) and not self._opens_turn:
                    self._pair(*gaps, cautious=False)
                return

    def _run(self, seen: int, known: int, most: int | None = None) -> int:
        ours, theirs = self._known_keys, self._seen_keys
        if seen >= len(theirs) or known >= len(ours) or theirs[seen] != ours[known]:
            return 0
        most = most or len(theirs)
        return agreeing(ours[known : known + most], theirs[seen : seen + most])

    def _abandoned_turn(self, seen: int, known: int) -> range | None:
        """Return the turn in which the lists part, if we saw `/retry` take it back."""
        at_reply = self._seen[seen].role != "user"
        start = seen - at_reply
        opening = self._seen_keys[start : start + 2]
        if len(opening) < 2 or attempt(*opening) not in self._abandoned:
            return None
        prompts = (k for k in range(start + 1, len(self._seen)) if self._seen[k].role == "user")
        stop = next(prompts, len(self._seen))
        is_the_retry = at_reply and stop == len(self._seen) and known >= len(self._branch)
        return None if is_the_retry else range(start, stop)

    def _retry_after(self, seen: int, known: int) -> int | None:
        """Return where our attempt begins, if the host sent its prompt twice without us."""
        if not seen or not known or self._seen[seen - 1].role != "user":
            return None
        for index in range(seen, len(self._seen) - 1):
            if self._seen[index].role == "user":
                if self._seen_keys[index] != self._known_keys[known - 1]:
                    return None
                if self._seen_keys[index + 1] == self._known_keys[known]:
                    return index + 1
        return None

    def _next_anchor(self, seen: int, known: int) -> tuple[int, int] | None:
        """Return the nearest place where both lists have one call, or two messages in a row."""
        best: tuple[int, int] | None = None
        for index in range(seen, len(self._seen)):
            if best and index + known >= sum(best):
                break
            places = self._places.get(self._seen_keys[index], [])
            first = bisect_left(places, known)
            needed = 1 if names_a_call(self._seen_keys[index]) else 2
            for place in places[first : first + _CANDIDATES_TRIED]:
                if self._run(index, place, needed) == needed:
                    best = min(best or (index, place), (index, place), key=sum)
                    break
        return best

    def _pair(self, seen: range, known: range, *, cautious: bool) -> bool:
        """Match the host's messages in a gap as edits of ours, and say whether any matched.

        A cautious match needs one text to hold the other. Otherwise the same role is enough.
        """
        cursor = known.start
        for index in seen:
            nearby = range(cursor, min(known.stop, cursor + _CANDIDATES_TRIED))
            place = next((k for k in nearby if self._is_edit(index, k, cautious)), None)
            if place is None:  # an API client leaves out a turn's calls, however many
                same = self._places.get(self._seen_keys[index], [])
                later = same[bisect_left(same, cursor) :][:1]
                place = next((k for k in later if k in known), None)
            if place is None:
                continue
            while place + 1 in known and self._absorbed(index, place + 1):
                place += 1
            self.matches[index], cursor = place, place + 1
        return cursor > known.start

    def _is_edit(self, seen: int, known: int, cautious: bool) -> bool:
        seen_key, known_key = self._seen_keys[seen], self._known_keys[known]
        if self._seen[seen].role != self._branch[known].role:
            return False
        if names_a_call(seen_key) or names_a_call(known_key):
            return seen_key == known_key
        if not cautious or seen_key == known_key:
            return True
        ours, theirs = (
            normalized(self._read(self._branch[known]).text),
            normalized(self._seen[seen].text),
        )
        return bool(ours and theirs) and (ours in theirs or theirs in ours)

    def _absorbed(self, seen: int, known: int) -> bool:
        """Say whether the host merged our next message into this one of its own."""
        message, entry = self._seen[seen], self._branch[known]
        following = self._seen_keys[seen + 1 : seen + 2]
        if entry.role != message.role or entry.role == "tool" or following == [entry.fingerprint]:
            return False
        return normalized(self._read(entry).text) in normalized(message.text)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for index, key in enumerate(self._known_keys):
            places[key].append(index)
        return places


class Repeats(NamedTuple):
    """Marks where the last copy of a doubled session begins.

    Hermes' terminal stores a resumed session a second time if it is left before anyone speaks. The
    next resume brings both copies, and `/undo` and later turns act on the last. The mark is stored,
    because a request does not show the evidence.
    """

    prompt: str = ""
    """The fingerprint of its first message."""
    times: int = 0
    """How often that comes before the last copy."""

    def stale(self, keys: Sequence[str]) -> range:
        """Return the indexes of the messages before the last copy."""
        places = [at for at, key in enumerate(keys) if key == self.prompt] if self.times else []
        return range(places[0], places[: self.times + 1][-1]) if places else range(0)


def repeats_in(messages: Sequence[Message], keys: list[str], known: Repeats) -> Repeats:
    """Find the copies in the host's list. A copy has the same timestamp as its original."""
    places = _openings(keys, keys)
    if len(places) < 2:
        return Repeats()
    began = _timestamp(messages[0])
    start = max((at for at in places if began and _timestamp(messages[at]) == began), default=0)
    if known.prompt == keys[0]:
        stop = known.stale(keys).stop
        start = max(start, *(at for at in places if at <= stop))
    return _before(keys, start)


def repeats_in_branch(keys: list[str], parents: list[str]) -> Repeats:
    """Find the copies in a fork, which has new timestamps: its parent lacks them."""
    places, held = _openings(keys, keys), len(_openings(keys, parents)) or 1
    return _before(keys, places[-held]) if len(places) > held else Repeats()


def _before(keys: list[str], start: int) -> Repeats:
    return Repeats(keys[0], keys[:start].count(keys[0])) if start else Repeats()


def _openings(keys: list[str], within: list[str]) -> list[int]:
    """Return each index in `within` at which the first two keys occur in a row."""
    if len(keys) < 2:
        return []
    first, second = keys[:2]
    return [at for at, key in enumerate(within[:-1]) if key == first and within[at + 1] == second]


def _timestamp(message: Message) -> object:
    return message.source.get("timestamp") if isinstance(message.source, Mapping) else None
