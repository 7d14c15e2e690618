"""PlannerActor: the phases, the analyzers and the task lists."""

from actors.planner.cycle import Orders, Run
from actors.planner.project import Team
from messages.improve import Improve, Improved
from supervisor.actor import Actor


class PlannerActor(Actor[Improve]):
    def __init__(self, orders: Orders, team: Team) -> None:
        self._orders = orders
        self._team = team

    async def receive(self, message: Improve) -> Improved:
        return await Run(self._orders, self._team).improve()
