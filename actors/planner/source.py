"""A source file as text with LF line ends, and the way back to bytes that look like the original's."""

import difflib
import io
import re
import tokenize
from collections import Counter

LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
MAX_SOURCE_BYTES = 1 << 20  # more than any model returns


class Refused(Exception):
    """A change did not pass a gate. The text says why, to the model and to the user."""


def _encoding(path: str, content: bytes) -> str:
    if path.endswith(".py"):
        return tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    return "utf-8-sig" if content.startswith("\ufeff".encode()) else "utf-8"


def _lines(path: str, content: bytes) -> list[tuple[str, str]]:
    """Each line, and its end."""
    try:
        return [line for line in LINE.findall(content.decode(_encoding(path, content))) if any(line)]
    except (UnicodeError, SyntaxError) as error:
        raise Refused(f"{path} is not in the encoding that it declares: {error}") from None


def to_text(path: str, content: bytes) -> str:
    return "".join(line + (end and "\n") for line, end in _lines(path, content))


def to_bytes(path: str, text: str, original: bytes) -> bytes:
    """Keeps the encoding, BOM and final newline and, where line ends are mixed, each unchanged line's."""
    old = _lines(path, original)
    new = text.removeprefix("\ufeff").removesuffix("\n").split("\n") if text else []
    usage = Counter(end for _, end in old if end)
    ends = [usage.most_common(1)[0][0] if usage else "\n"] * len(new)
    if len(usage) > 1:
        for was, now, size in difflib.SequenceMatcher(
            None, [line for line, _ in old], new
        ).get_matching_blocks():
            ends[now : now + size] = [end or ends[now] for _, end in old[was : was + size]]
    if old and new and not old[-1][1]:
        ends[-1] = ""
    encoding = _encoding(path, original)
    try:
        content = "".join(line + end for line, end in zip(new, ends, strict=True)).encode(encoding)
        if _encoding(path, content) == encoding:
            return content
    except (UnicodeError, SyntaxError) as error:
        raise Refused(f"{path} must stay in the encoding {encoding}: {error}") from None
    raise Refused(f"{path} must keep declaring the encoding {encoding}")


def restyled(path: str, content: bytes, original: bytes) -> bytes:
    """A tool's output, in the original's style."""
    return to_bytes(path, to_text(path, content), original)
