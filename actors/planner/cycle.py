"""One run: go through the phases until enough is committed, or nothing is left.

A task is marked `committing` before its commit, which names it in a trailer. So after a kill, the branch
says whether the task was done.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from actors.planner.analyzers import analyse, carried_over, files_digest
from actors.planner.attempt import Attempt, ModelUnavailable, Verdict
from actors.planner.project import BrokenBefore, Project, Team
from actors.planner.store import CATEGORIES, PHASES, Places, Store, digest
from messages.git import ListFiles, Opened, OpenWorktree, Publish, ShowCommit
from messages.improve import Category, Improved, Landed, Outcome, Task
from messages.improve_settings import ImproveJob
from messages.llm_settings import LLMSettings
from supervisor.errors import JobFailed
from supervisor.tree import side_by_side

ORDER = (*PHASES, "done")
UNFINISHED = ("pending", "waiting", "skipped", "failed")
MAX_REASON = 2000


@dataclass
class Orders:
    """What a run is to do. Made outside the actor, so that a restart still counts the commits made."""

    job: ImproveJob
    llm: LLMSettings
    places: Places
    in_flight: int
    report: Callable[[str], None]
    landed: list[Landed] = field(default_factory=list)


class Run:
    project: Project
    opened: Opened

    def __init__(self, orders: Orders, team: Team) -> None:
        self._orders, self._job, self._team = orders, orders.job, team
        self._store = Store(orders.places.state, read_only=orders.job.dry_run)
        self._outage: str | None = None

    async def improve(self) -> Improved:
        reason = None
        try:
            await self._open()
            self._resume()
            await self._go_through_phases()
        except JobFailed as failure:
            reason = str(failure)
        except OSError as error:
            reason = f"{error.filename}: {error.strerror}"
        plan = await self._plan() if self._job.dry_run and not reason else None
        reason = reason or self._outage
        landed = self._orders.landed
        tasks = {task.id: task for listed in self._store.tasks.values() for task in listed.values()}
        outcome: Outcome = "blocked" if reason else "done"
        if plan:
            outcome = "dry-run"
        elif landed and not self._job.dry_run:
            outcome = "committed"
        return Improved(
            outcome=outcome,
            task=landed[-1].task if landed else None,
            branch=self._job.branch,
            commit=landed[-1].commit if landed else None,
            reason=reason,
            phase=self._store.state.phase,
            commits=landed,
            left=dict(Counter(task.status for task in tasks.values() if task.status in UNFINISHED)),
            plan=plan,
        )

    async def _open(self) -> None:
        state, job = self._store.state, self._job
        request = OpenWorktree(self._orders.places.tree, job.branch, job.base or state.follows, state.base)
        await self._check_out(request)
        if job.base and self.opened.follows != job.base:
            raise JobFailed(f"`base` is {job.base}, and there is no such branch")
        if self.opened.replayed:
            try:
                await self.project.survey(tests=True)
            except BrokenBefore:  # our old commits may be what breaks the user's new code
                await self._check_out(replace(request, drop_ours=True))
                await self.project.survey(tests=True)
        if not job.dry_run:
            await self._team.git.ask(Publish())

    async def _check_out(self, request: OpenWorktree) -> None:
        self.opened = await self._team.git.ask(request)
        files = await self._team.git.ask(ListFiles())
        self.project = Project(self._job, self._orders.places, self._team, self.opened, files)

    def _resume(self) -> None:
        store, job, llm = self._store, self._job, self._orders.llm
        for category, tasks in store.tasks.items():
            for task in [task for task in tasks.values() if task.status == "committing"]:
                commit = self.opened.tasks.get(task.id, "")
                self._record(category, task, Verdict("done" if commit else "pending", commit=commit))
        basis = digest(
            llm.configured,
            llm.context_tokens,
            llm.reply_tokens,
            job.features,
            job.benchmark,
            job.max_features,
        )
        state = store.state
        changes = {"runs": state.runs + 1, "follows": self.opened.follows, "base": self.opened.base}
        is_wanted = any(task.status == "pending" for tasks in store.tasks.values() for task in tasks.values())
        has_moved = state.finished_at != digest(self.project.tip.files)
        if state.basis not in ("", basis) or (state.phase == "done" and (has_moved or is_wanted)):
            changes |= {"phase": ORDER[0], "analysed": False, "cycle": state.cycle + 1}
        store.update(basis=basis, **changes)

    async def _go_through_phases(self) -> None:
        store = self._store
        while (phase := store.state.phase) != "done":
            category = PHASES[phase]
            if not store.state.analysed:
                await self._analyse(category)
                store.save(category)
                store.update(analysed=True)
                self.project.log.info("phase_analysed", phase=phase, tasks=len(store.tasks[category]))
            await self._work_through(category)
            if self._outage or len(self._orders.landed) >= self._job.max_tasks:
                return
            following = ORDER[ORDER.index(phase) + 1]
            store.update(
                phase=following,
                analysed=False,
                finished_at=digest(self.project.tip.files) if following == "done" else "",
            )

    async def _analyse(self, category: Category) -> None:
        store = self._store
        old = store.tasks[category]
        tasks = await analyse(self.project, category)
        # A person's own entries stay. Those from the config are known by their subject.
        own = [task for task in old.values() if task.kind == "feature" and not task.subjects]
        own = [
            task if task.status in ("done", "gone") else replace(task, status="pending", reason="")
            for task in own
        ]
        earlier = {name: task for listed in store.tasks.values() for name, task in listed.items()} | old
        tasks = carried_over([*own, *tasks], earlier, self.project.tip.files)
        if category == "features":
            built = self.opened.tasks.keys() | {task.id for task in old.values() if task.status == "gone"}
            tasks = [task for task in tasks if not (task.kind == "feature" and task.id in built)]
            open_ones = [task.id for task in tasks if task.status == "pending"]
            open_ones.sort(
                key=lambda name: name in old and old[name].status == "skipped"
            )  # others get a turn
            later = set(open_ones[self._job.max_features :]) - {task.id for task in own}
            tasks = [task for task in tasks if task.id not in later]
        store.tasks[category] = {task.id: task for task in tasks}

    async def _work_through(self, category: Category) -> None:
        tasks, landed = self._store.tasks[category], self._orders.landed
        wanted = ("pending", "waiting") if self._orders.llm.configured else ("pending",)
        queue = [task for task in reversed(tasks.values()) if task.status in wanted]
        under_way = 0

        async def work() -> None:
            nonlocal under_way
            while queue and len(landed) + under_way < self._job.max_tasks:
                task = queue.pop()
                under_way += 1
                try:
                    verdict = await self._attempt(category, task)
                except ModelUnavailable as outage:
                    self._outage = str(outage)
                    continue
                finally:
                    under_way -= 1
                if verdict.status == "pending":  # the linter fixed only some
                    queue.append(task)

        try:
            async with side_by_side() as workers:
                for _ in range(self._orders.in_flight):
                    workers.start_soon(work)
        finally:
            self._store.save(category)

    async def _attempt(self, category: Category, task: Task) -> Verdict:
        orders, project = self._orders, self.project
        model = orders.llm.model if orders.llm.configured else None
        mark = partial(self._record, category, task, Verdict("committing"))
        verdict = await Attempt(project, task, model, self._outage, mark).run()
        self._record(category, task, verdict)
        reason = verdict.reason.partition("\n")[0]
        project.log.info(
            "task_ended", task=task.id, description=task.description, status=verdict.status, reason=reason
        )
        if verdict.commit and self._job.dry_run:
            orders.landed.append(
                Landed(task.description, None, await self._team.git.ask(ShowCommit(verdict.commit)))
            )
        elif verdict.commit:
            orders.landed.append(Landed(task.description, verdict.commit))
            project.log.info("committed", task=task.id, commit=verdict.commit, branch=self._job.branch)
        if verdict.status in ("failed", "skipped"):
            orders.report(f"{verdict.status}: {task.description}: {reason}")
        elif verdict.commit:
            orders.report(f"validated: {task.description}")
        return verdict

    def _record(self, category: Category, task: Task, verdict: Verdict) -> None:
        self._store.tasks[category][task.id] = replace(
            task,
            status=verdict.status,
            reason=verdict.reason[:MAX_REASON],
            commit=verdict.commit,
            digest=files_digest(task, self.project.tip.files) if verdict.status == "failed" else "",
        )
        if verdict.status in ("committing", "done", "failed"):  # the rest is cheap to find out again
            self._store.save(category)

    async def _plan(self) -> dict[str, list[Task]]:
        """The lists so far, and what the phases to come would find today."""
        reached = {
            PHASES[phase] for phase in PHASES if ORDER.index(phase) <= ORDER.index(self._store.state.phase)
        }
        for category in CATEGORIES:
            if category not in reached:
                await self._analyse(category)
        return {category: list(tasks.values()) for category, tasks in self._store.tasks.items()}
