"""The outline of a Rust file, from its tokens and their brackets. The compiler judges the rest."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from actors.planner.outline import Definition, Outline, is_test_file
from actors.planner.source import Refused

TOKEN = re.compile(
    r"//[^\n]*+|/\*.*?(?:\*/|\Z)|[bc]?r(#{0,255}+)\".*?(?:\"\1|\Z)|\"(?:\\.|[^\"\\])*+\"?|'(?:\\.[^']{0,8}|[^\\])'|\w++|\S",
    re.DOTALL,
)
CLOSERS = {"(": ")", "[": "]", "{": "}"}
KEYWORDS = ("fn", "struct", "enum", "union", "trait", "impl", "mod", "type", "use", "macro_rules", "static")
SILENCING = re.compile(
    r"\b(allow|expect) \(|\[ ignore\b|\bcfg(_attr)? \(.*(clippy|not \( test|any \( \))|\bskip\b"
)
ENFORCING = re.compile(r"^# !|\b(warn|deny|forbid) \(")
TEST_ATTRIBUTE = re.compile(r"\[ (\w+ : : )*(\w*test|bench)\b|\[ cfg \( (all \( )?test\b")
MAX_NESTING = 100


class Token(NamedTuple):
    text: str
    line: int
    end: int


def outline_rust(path: str, text: str) -> Outline:
    outline, tokens, line, position = Outline(), [], 1, 0
    in_example = False
    for found in TOKEN.finditer(text):
        line += text.count("\n", position, found.start())
        position, word = found.start(), found[0]
        if not word.startswith(("//", "/*")):
            tokens.append(Token(word, line, found.end()))
            continue
        outline.comments.append((line, word.strip()))
        if word.startswith(("///", "//!")):
            is_fence = word[3:].lstrip().startswith("```")
            if (is_fence or in_example) and word[3:].strip():
                outline.examples.append(word[3:].strip())
            in_example ^= is_fence
    _Items(path, tokens, outline).read(0, len(tokens), "", in_test=is_test_file(path), exposed=False)
    return outline


class _Items:
    def __init__(self, path: str, tokens: list[Token], outline: Outline) -> None:
        self._tokens, self._outline = tokens, outline
        self._words = words = [token.text for token in tokens]
        self._doc_lines = {line for line, text in outline.comments if text.startswith("///")}
        self._partner: dict[int, int] = {}
        opened: list[int] = []
        for at, word in enumerate(words):
            if word in CLOSERS:
                opened.append(at)
            elif word in ")]}":
                if not opened or CLOSERS[words[opened[-1]]] != word:
                    raise Refused(f"{path} does not parse: stray `{word}` on line {tokens[at].line}")
                self._partner[opened.pop()] = at
            if len(opened) > MAX_NESTING:
                raise Refused(f"{path} is nested more than {MAX_NESTING} deep")
        if opened:
            raise Refused(f"{path} does not parse: a bracket on line {tokens[opened[-1]].line} is not closed")
        for at, word in enumerate(words):
            if word == "#" and SILENCING.search(attribute := self._code(at, self._after_attribute(at))):
                outline.silencers.append(attribute)
            elif word == "#" and ENFORCING.search(attribute):
                outline.enforcers.append(attribute)
            elif word == "unsafe":
                outline.unsafe += 1
            elif word == "cfg" and words[at + 1 : at + 4] in (["!", "(", "test"], ["!", "(", "clippy"]):
                outline.silencers.append(self._code(at, at + 5))

    def _code(self, start: int, end: int) -> str:
        return " ".join(self._words[start:end]).replace(" , )", " )").replace(" , }", " }")

    def _after_attribute(self, at: int) -> int:
        bracket = at + 1 + (self._words[at + 1 : at + 2] == ["!"])
        return self._partner.get(bracket, at) + 1

    def _level(self, start: int, end: int) -> Iterator[int]:
        """The positions from `start` that are not inside brackets."""
        while start < end:
            yield start
            start = self._partner.get(start, start) + 1

    def read(self, start: int, end: int, owner: str, *, in_test: bool, exposed: bool) -> None:
        words = self._words
        while start < end:
            head = start
            while head < end and words[head] == "#":
                head = self._after_attribute(head)
            if head >= end:
                return
            if words[start : start + 2] == ["#", "!"]:  # an inner attribute is not the next item's
                start = self._after_attribute(start)
                continue
            has_value = False
            for body in self._level(head, end):
                has_value |= words[body] == "use" or (words[body] == "=" and "<" not in words[head:body])
                if words[body] == ";" or (words[body] == "{" and not has_value):
                    break
            last = self._partner.get(body, body)
            self._add(start, head, body, last, owner, in_test=in_test, exposed=exposed)
            start = last + 1

    def _add(
        self, start: int, head: int, body: int, last: int, owner: str, *, in_test: bool, exposed: bool
    ) -> None:
        header = [self._words[at] for at in self._level(head, body)]
        keyword = next((word for word in header if word in KEYWORDS), "")
        if "const" in header[:3] and keyword != "fn":
            keyword = "const"
        attributes, signature = self._code(start, head), self._code(head, body)
        is_public = (
            exposed or "macro_export" in attributes or (header[:1] == ["pub"] and header[1:2] != ["("])
        )
        if keyword == "use" and not is_public:
            return
        after = header[header.index(keyword) + 1 :] if keyword else []
        name = next((word for word in after if word not in ("!", "mut")), "")
        if keyword in ("impl", "use", ""):
            name = signature[:80]
        if keyword == "impl":  # named without generics, which lints like to tidy
            name = " ".join(re.sub(r"<.*?>|' \w+", "", signature.partition(" where ")[0]).split())
            is_public = "for" in header
        in_test |= bool(TEST_ATTRIBUTE.search(attributes))
        has_items = keyword in ("mod", "impl", "trait") and self._words[body] == "{"
        if keyword == "enum":
            signature = self._code(start, last + 1)
        elif keyword == "struct":
            signature = " ".join(
                [attributes, signature, *re.findall(r"\bpub \w+ :[^,}]*", self._code(body, last))]
            )
        elif keyword in ("const", "static"):
            signature = signature.partition(" = ")[0]
        line, code = self._tokens[start].line, [] if has_items else self._words[body + 1 : last]
        if keyword != "impl" or is_public:
            definition = Definition(
                *(line, self._tokens[last].line, (self._code(start, body), *code)),
                signature=re.sub(r"\bmut (\w+ :)(?! :)", r"\1", signature),
                is_public=is_public,
                is_test=in_test,
                is_named=bool(keyword),
                is_function=keyword == "fn" and self._words[body] == "{",
                required=re.sub(r"\b(mut )?\w+ : (?!:)", "", signature) if keyword == "fn" else "",
                entry=self._tokens[body].end,
                is_documented=line - 1 in self._doc_lines,
                is_stub=keyword == "fn"
                and bool(re.search(r"\btodo ! \(|^unimplemented ! \( \)", " ".join(code))),
            )
            self._outline.add(owner + name, definition)
        if has_items:
            inherits = is_public and keyword != "mod"
            self.read(body + 1, last, f"{owner}{name}.", in_test=in_test, exposed=inherits)


def with_tests_of(path: str, old: str, new: str) -> str:
    """The old code with the new text's tests in place of its own."""

    def split(text: str) -> tuple[list[str], list[str]]:
        tests = [each for each in outline_rust(path, text).definitions.values() if each.is_test]
        spans = {number for each in tests for number in range(each.line, each.end_line + 1)}
        parts: tuple[list[str], list[str]] = ([], [])
        for number, line in enumerate(text.split("\n"), 1):
            parts[number in spans].append(line)
        return parts

    return "\n".join([*split(old)[0], *split(new)[1], ""])
