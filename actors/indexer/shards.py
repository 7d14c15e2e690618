"""Cuts the files into shards, which are linked one at a time."""

from zlib import crc32

MAX_WEIGHT = 256  # smaller shards are quicker to link again, but each resolves the common names anew
BYTES_PER_WEIGHT = 32 << 10  # a file weighs one more for each of these, so an edit seldom moves a cut


def shards(sizes: dict[str, int]) -> list[list[str]]:
    """Runs of sorted paths, cut between folders where possible. A new file moves few cuts, if any."""
    paths = sorted(sizes)
    weights = [1 + sizes[path] // BYTES_PER_WEIGHT for path in paths]
    ranks = [_rank(before, path) for before, path in zip(["", *paths], paths, strict=False)]

    def split(start: int, end: int) -> list[list[str]]:
        if end - start == 1 or sum(weights[start:end]) <= MAX_WEIGHT:
            return [paths[start:end]]
        margin = (end - start) // 4
        cut = min(range(start + 1 + margin, end - margin), key=ranks.__getitem__)
        return split(start, cut) + split(cut, end)

    return split(0, len(paths)) if paths else []


def _rank(before: str, path: str) -> tuple[int, int]:
    """The best cut is between two files that share the fewest folders."""
    folder = path.rpartition("/")[0]
    while folder and not before.startswith(f"{folder}/"):
        folder = folder.rpartition("/")[0]
    return folder.count("/") + bool(folder), crc32(path.encode())
