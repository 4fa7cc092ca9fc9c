"""Read JSON or JSON Lines a value at a time. The lists that grow with history are never held."""

from __future__ import annotations

import codecs
import json
import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, Generic, NamedTuple, TypeVar

from ..errors import InvalidImport

T = TypeVar("T")

MAX_VALUE_CHARS = 200_000_000
MAX_DEPTH = 100
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_BATCH_BYTES = 1 << 18
_CHUNK_BYTES = 1 << 20
_LONG_LISTS = ("messages", "records")
_LONGEST_TOKEN = len("\\ud83d\\ude00")
# Files joined by `cat` bring their byte order marks along, and DOS tools end a file with Ctrl-Z.
_BLANK = re.compile(r"[\s\ufeff\x1a\x1e]*")
_DECODER = json.JSONDecoder(strict=False)  # a tab in a string is no reason to refuse it


class Document(NamedTuple):
    where: str
    value: Any


def documents(file: IO[bytes], spool: IO[bytes]) -> Iterator[Document]:
    """Yield the top-level values, or the items of those that are lists.

    The `messages` and `records` of a large object come as a `Spool` in that file.
    """
    reader = _JsonStream(file, spool)
    while following := reader.peek():
        where = f"line {reader.line}"
        if following != "[":
            yield Document(where, reader.document())
            continue
        for number, _ in enumerate(reader.members("]"), 1):
            yield Document(f"item {number} of the list at {where}", reader.document())


class _JsonStream:
    def __init__(self, file: IO[bytes], spool: IO[bytes]) -> None:
        self._file, self._spool = file, spool
        head = file.read(4)
        self._encoding = json.detect_encoding(head)
        self._decoder = codecs.getincrementaldecoder(self._encoding)("surrogatepass")
        self._text, self._at = "", 0
        self.line, self._column = 1, 1
        self._append(head)

    def peek(self) -> str:
        """Return the next character that is not blank, or "" at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            self._advance(blank.end() if blank else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def document(self) -> Any:
        if self.peek() != "{":
            return self._value()
        if decoded := self._decode_buffered():
            return decoded[0]
        fields = {}
        for _ in self.members("}"):
            if self.peek() != '"':
                raise self._syntax_error("expecting property name enclosed in double quotes")
            name = self._value()
            self._expect(":")
            if name in _LONG_LISTS and self.peek() == "[":
                fields[name] = Spool(self._spool, (self._value() for _ in self.members("]")))
            else:
                fields[name] = self._value()
        return fields

    def members(self, closing: str) -> Iterator[None]:
        """Step through a list or an object. The caller reads each member."""
        self._advance(self._at + 1)
        if self.peek() != closing:
            yield
            while self.peek() != closing:
                self._expect(",")
                yield
        self._advance(self._at + 1)

    def _value(self) -> Any:
        self.peek()
        while not (decoded := self._decode_buffered()):
            if len(self._text) - self._at > MAX_VALUE_CHARS:
                problem = f"one value has more than {MAX_VALUE_CHARS:,} characters"
                raise InvalidImport(f"line {self.line}: {problem}")
            self._read_more()
        return decoded[0]

    def _decode_buffered(self) -> tuple[Any] | None:
        """Decode the next value, or return None if it may go on past what has been read."""
        text, start = self._text, self._at
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            is_cut = error.pos > len(text) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
            if is_cut and not self._has_ended:
                return None
            self._advance(error.pos)
            reason = error.msg.removesuffix(" at").removesuffix(" starting")
            raise self._syntax_error(reason.lower()) from None
        except RecursionError:
            raise InvalidImport(f"line {self.line}: {_TOO_DEEP}") from None
        except ValueError:
            raise InvalidImport(f"line {self.line}: a number has too many digits") from None
        if isinstance(value, (int, float)) and end > len(text) - 3 and not self._has_ended:
            return None
        brackets = text.count("[", start, end) + text.count("{", start, end)
        if brackets > MAX_DEPTH and _is_too_deep(value):
            raise InvalidImport(f"line {self.line}: {_TOO_DEEP}")
        self._advance(end)
        return (value,)

    def _expect(self, delimiter: str) -> None:
        if self.peek() != delimiter:
            raise self._syntax_error(f"expecting '{delimiter}' delimiter")
        self._advance(self._at + 1)

    def _advance(self, to: int) -> None:
        if breaks := self._text.count("\n", self._at, to):
            self.line += breaks
            self._column = to - self._text.rindex("\n", self._at, to)
        else:
            self._column += to - self._at
        self._at = to

    def _read_more(self) -> bool:
        """Read at least as much again as is waiting, so that a long value is tried few times."""
        self._append(self._file.read(max(_CHUNK_BYTES, len(self._text) - self._at)))
        return not self._has_ended

    def _append(self, chunk: bytes) -> None:
        self._has_ended = not chunk
        waiting = self._text[self._at :]
        try:
            self._text, self._at = waiting + self._decoder.decode(chunk, self._has_ended), 0
        except UnicodeDecodeError as error:
            line = self.line + waiting.count("\n") + error.object.count(b"\n", 0, error.start)
            name = self._encoding.removesuffix("-sig").upper()
            problem = f"it is not {name} text; save the file as UTF-8"
            raise InvalidImport(f"line {line}: {problem}") from None

    def _syntax_error(self, reason: str) -> InvalidImport:
        return InvalidImport(f"line {self.line}, column {self._column}: not valid JSON ({reason})")


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = (v.values() if isinstance(v, dict) else v for v in level if _is_nested(v))
        if not (level := [inner for group in groups for inner in group if _is_nested(inner)]):
            return False
    return True


def _is_nested(value: Any) -> bool:
    return isinstance(value, (dict, list))


def spool_file() -> IO[bytes]:
    """Open a private temporary file, which any number of spools can share."""
    return tempfile.SpooledTemporaryFile(max_size=8 << 20)


class Spool(Generic[T]):
    """A list kept in a temporary file, so that an import of any size needs little memory."""

    def __init__(self, file: IO[bytes], items: Iterable[T]) -> None:
        self._file = file
        self._batches: list[int] = []
        self._count = 0
        batch: list[bytes] = []
        size = 0
        for item in items:
            batch.append(pickle.dumps(item))
            size += len(batch[-1])
            if size > _BATCH_BYTES:
                self._store(batch)
                batch, size = [], 0
        self._store(batch)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        for offset in self._batches:
            self._file.seek(offset)
            yield from map(pickle.loads, pickle.load(self._file))

    def _store(self, batch: list[bytes]) -> None:
        self._batches.append(self._file.seek(0, 2))
        pickle.dump(batch, self._file)
        self._count += len(batch)
