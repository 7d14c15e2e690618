"""Finding leaks: objects that outlive a full collection although the program can no longer reach them."""

from collections import Counter

from messages.records import Outcome

MARK = "\n[strays] "
STRAYS = f"""
def _strays():
    import gc, sys
    gc.collect()
    reached, pending = set(), [globals(), sys.modules]
    for each in pending:
        if id(each) not in reached:
            reached.add(id(each))
            pending += gc.get_referents(each)
    ours = [each for each in gc.get_objects() if type(each).__module__ == "__main__"]
    print({MARK!r} + " ".join(type(each).__name__ for each in ours if id(each) not in reached))
_strays()
"""


def with_strays(outcome: Outcome) -> Outcome:
    """The outcome of a program that ended in `STRAYS`, with what that printed as its `survivors`."""
    printed, found, rest = outcome.output.rpartition(MARK)
    if not found:
        return outcome._replace(survivors="")
    names = Counter(rest.partition("\n")[0].split())
    return outcome._replace(
        output=printed, survivors=" ".join(f"{name}:{n}" for name, n in sorted(names.items()))
    )
