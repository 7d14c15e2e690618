"""Learned weights for strategies, mutations and generators: yield per CPU second, kept across runs.

An arm's weight is its recent yield relative to its family's, pulled towards 1 while there is little
evidence, and kept within bounds so that no arm is ever starved.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from supervisor.stores import open_store

FILE = "mutator.db"
FORMAT = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS arms (
    target TEXT, name TEXT, programs INTEGER, idle INTEGER, seconds REAL, reward REAL,
    recent_seconds REAL, recent_reward REAL, PRIMARY KEY (target, name))
"""
LEAST_WEIGHT, MOST_WEIGHT = 0.3, 4.0
PRIOR_REWARDS = 3.0  # an arm starts as if it had earned this much at its family's rate
MEMORY_SECONDS = 120.0  # once a family has this much recent CPU time, its record is halved


@dataclass
class Arm:
    programs: int = 0
    idle: int = 0  # times that it could not act
    seconds: float = 0.0
    reward: float = 0.0
    recent_seconds: float = 0.0
    recent_reward: float = 0.0


class Bandit:
    def __init__(self, workdir: Path, target: str) -> None:
        self._database = open_store(workdir / FILE, SCHEMA, FORMAT)
        self._target = target
        rows = self._database.execute("SELECT * FROM arms WHERE target = ?", [target])
        self.arms = {name: Arm(*record) for _, name, *record in rows}

    def _arm(self, name: str) -> Arm:
        return self.arms.get(name) or self.arms.setdefault(name, Arm())

    def credit(self, yields: Iterable[tuple[Sequence[str], float, float]]) -> None:
        for names, seconds, reward in yields:
            for arm in map(self._arm, names):
                arm.programs += seconds > 0
                arm.seconds += seconds
                arm.reward += reward
                arm.recent_seconds += seconds
                arm.recent_reward += reward

    def count_idle(self, idle: Mapping[str, int]) -> None:
        for name, count in idle.items():
            self._arm(name).idle += count

    def weights(self) -> dict[str, float]:
        families: dict[str, dict[str, Arm]] = {}
        for name, arm in self.arms.items():
            families.setdefault(name.partition(":")[0], {})[name] = arm
        weights = {}
        for arms in families.values():
            reward, seconds = (
                sum(getattr(arm, field) for arm in arms.values())
                for field in ("recent_reward", "recent_seconds")
            )
            for name, arm in arms.items():
                expected = arm.recent_seconds * reward / seconds if seconds else 0.0
                ratio = (arm.recent_reward + PRIOR_REWARDS) / (expected + PRIOR_REWARDS)
                weights[name] = min(max(ratio, LEAST_WEIGHT), MOST_WEIGHT)
            if seconds > MEMORY_SECONDS:
                for arm in arms.values():
                    arm.recent_seconds /= 2
                    arm.recent_reward /= 2
        return weights

    def save(self) -> None:
        rows = [(self._target, name, *astuple(arm)) for name, arm in self.arms.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO arms VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()
