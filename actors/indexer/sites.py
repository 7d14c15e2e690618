"""The places where something is called, found from each file's targets and packed rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

from actors.indexer.evaluator import Evaluator
from actors.indexer.reader import REF_SEPARATOR
from actors.indexer.resolver import INSTANCE
from actors.indexer.vocabulary import Api, CallSite

NAMELESS = (INSTANCE, ".^")


class Sites(Evaluator):
    def targets(self, file: str) -> list[str]:
        """The dotted name of each of the file's refs. `?.name` is an attribute of something unknown."""
        return self._resolved[file] if self.inputs.own else self.inputs.packed("targets", file)

    @cached_property
    def _resolved(self) -> dict[str, list[str]]:
        resolved, resolve = {}, self.entities.__getitem__
        for file in self.inputs.own or ():
            entities = map(resolve, self.inputs.library.text("refs", file).split(REF_SEPARATOR))
            named = ["" if entity.endswith(NAMELESS) else entity for entity in entities]
            resolved[file] = self.display(REF_SEPARATOR.join(named)).split(REF_SEPARATOR)
        return resolved

    @cached_property
    def named(self) -> set[str]:
        """The targets of a shard's files."""
        return set().union(*self._resolved.values())

    @cached_property
    def _named_by_last_name(self) -> dict[str, list[str]]:
        return by_last_name(self.named)

    def files_naming(self, *names: str) -> list[str]:
        """A superset of the files that have one of these targets."""
        return self.inputs.own or self.inputs.ask("naming", *names)

    def calls_to(self, api: Api) -> Iterator[CallSite]:
        """The calls of the API's functions and methods, and of its classes and their subclasses."""
        if not self.uses(api):
            return iter(())
        heirs = sorted(each.name for each, _ in self.subclasses(api))
        files = self.inputs.own or sorted({*self.files_ending(api.names), *self.files_naming(*heirs)})
        return self.sites({*heirs, *filter(api.match, self._ending(api.names, files))}, files)

    def calls_named(self, *names: str) -> Iterator[CallSite]:
        """The calls of anything with one of these names, whatever its receiver."""
        files = self.files_ending(names)
        return self.sites(set(self._ending(names, files)), files)

    def files_ending(self, names: Collection[str]) -> list[str]:
        """A superset of the files that have a target with one of these last names."""
        return self.paths if self.inputs.own or not names else self.inputs.ask("ending", *sorted(names))

    def _ending(self, names: Collection[str], files: list[str]) -> Iterator[str]:
        """The targets of these files that have one of these last names, or any."""
        if self.inputs.own:
            found = self._named_by_last_name
        else:
            found = by_last_name(set().union(*map(self.targets, files)))
        return (target for name in names or found for target in found.get(name, ()))

    @cached_property
    def _target_sets(self) -> dict[str, frozenset[str]]:
        return {file: frozenset(targets) for file, targets in self._resolved.items()}

    def sites(self, wanted: set[str], files: Iterable[str]) -> Iterator[CallSite]:
        packed = self.inputs.packed
        for file in files if wanted else ():
            if wanted.isdisjoint(self._target_sets.get(file) or self.targets(file)):
                continue
            targets = self.targets(file)
            numbers = {number for number, target in enumerate(targets) if target in wanted}
            calls = [row for row in packed("calls", file) if row[4] in numbers]
            given: dict[tuple[int, int], list[Any]] = {(row[0], row[2]): [] for row in calls}
            lines = {row[0] for row in calls}
            for row in packed("arguments", file) if calls else ():
                if row[0] in lines and (row[0], row[1]) in given:
                    given[row[0], row[1]].append(row[2:])
            for line, scope, col, written, target in calls:
                yield CallSite(
                    file, line, packed("scopes", file)[scope], targets[target], written, given[line, col]
                )


def by_last_name(targets: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for target in targets:
        found[target.rpartition(".")[2]].append(target)
    return found
