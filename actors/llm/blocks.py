"""The fenced blocks of a reply.

A file may itself hold fences, and models rarely lengthen the outer one as Markdown asks. In Python and Rust
an inner fence can stand only in a string or a comment, so those are stepped over on the way to the closing
fence. In other text, a fence that names a language opens an inner block. Time is linear in the reply.
"""

import re
from pathlib import PurePosixPath

from messages.llm import Block

OPENING = re.compile(r"^(?P<indent> {0,8})(?P<fence>`{3,}+|~{3,}+)(?P<info>[^`\n]*+)(?:\n|\Z)", re.MULTILINE)
PATH_COMMENT = re.compile(
    r"[ \t]*+(?:#|//|<!--)[ \t]*+"
    r"(?:(?:file ?path|file ?name|path|file)[ \t]*+:(?P<named>[^\n]++)|(?P<bare>[\w./-]+\.(?:py|rs))[ \t]*+)"
    r"(?:\n|\Z)",
    re.IGNORECASE,
)
THOUGHTS = re.compile(r"\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
FENCE = r"^(?P<indent> *+)(?P<fence>`{3,}+|~{3,}+)(?P<info>[^`\n]*+)$"
PYTHON_TEXT = (
    r"#[^\n]*+|(?P<long>'''|\"\"\")(?:\\.|(?!(?P=long)).)*+(?:(?P=long)|\Z)"
    r"|'(?:\\.|[^'\\\n])*+'?|\"(?:\\.|[^\"\\\n])*+\"?"
)
RUST_TEXT = (
    r"//[^\n]*+|/\*.*?(?:\*/|\Z)|\b[bc]?r(?P<hashes>#{0,255}+)\".*?(?:\"(?P=hashes)|\Z)"
    r"|\"(?:\\.|[^\"\\])*+\"?|'\\?.'"
)
PYTHON, RUST, PLAIN = (
    re.compile(pattern, re.MULTILINE | re.DOTALL)
    for pattern in (f"{FENCE}|{PYTHON_TEXT}", f"{FENCE}|{RUST_TEXT}", FENCE)
)
SCANNERS = {"py": PYTHON, "pyi": PYTHON, "python": PYTHON, "rs": RUST, "rust": RUST}


def parse_blocks(reply: str) -> tuple[Block, ...]:
    text = reply.replace("\r\n", "\n")
    blocks = []
    position = thoughts.end() if (thoughts := THOUGHTS.match(text)) else 0
    while opening := OPENING.search(text, position):
        language = next(iter(opening["info"].lower().split()), "")
        start, path, comment = opening.end(), None, ""
        if header := PATH_COMMENT.match(text, start):
            path = (header["named"] or header["bare"]).strip().removesuffix("-->").strip(" \t`\"'")
            start, comment = header.end(), header[0].strip()
        scanner = SCANNERS.get(PurePosixPath(path).suffix[1:] if path else language, PLAIN)
        closing = _closing(text, start, opening, scanner)
        body = text[start : closing.start() if closing else None]
        if indent := opening["indent"]:
            body = "\n".join(line.removeprefix(indent) for line in body.split("\n"))
        blocks.append(Block(language, path, body, closing is not None, comment))
        position = closing.end() if closing else len(text)
    return tuple(blocks)


def _closing(text: str, start: int, opening: re.Match[str], scanner: re.Pattern[str]) -> re.Match[str] | None:
    depth = 0
    for found in scanner.finditer(text, start):
        if not (found["fence"] or "").startswith(opening["fence"]):
            continue
        if len(found["indent"]) > len(opening["indent"]) + 3:
            continue
        if found["info"].strip():
            if scanner is not PLAIN:
                return None  # the next block began inside this one
            depth += 1
        elif depth:
            depth -= 1
        else:
            return found
    return None
