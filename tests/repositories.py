"""Small real repositories for the tests and benchmarks of improve."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from commands.jobs import improve as improve_job
from commands.runtime import Runtime
from messages.config import Budget, Config
from messages.improve_settings import ImproveJob
from messages.llm_settings import LLMSettings

BRANCH = "backedge/improve"
needs_cargo = pytest.mark.skipif(
    not shutil.which("cargo-clippy"), reason="cargo and clippy are not installed"
)
both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\n\n[tool.ruff.lint]\nselect = ["E", "F", "UP"]\n'
CARGO = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    ".gitignore": "/target\n",
}


def git(repo, *arguments):
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", "-C", repo, *arguments], capture_output=True, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="surrogateescape")


def commit(repo, files, message="Change"):
    for path, content in files.items():
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", message)
    return git(repo, "rev-parse", "HEAD").strip()


def make_repo(repo, files):
    repo.mkdir(parents=True, exist_ok=True)
    git(repo, "init", "--quiet", "--initial-branch=main")
    git(repo, "config", "user.name", "Test")
    git(repo, "config", "user.email", "test@example.invalid")
    git(repo, "config", "commit.gpgSign", "false")
    if files:
        commit(repo, files, "Start")
    return repo


def hook(repo, name, script):
    path = repo / ".git/hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def subjects(repo):
    """Of the commits that improve has added, oldest first."""
    if not git(repo, "branch", "--list", BRANCH):
        return []
    return git(repo, "log", "--reverse", "--format=%s", f"main..{BRANCH}").splitlines()


def workdir(repo):
    return repo.parent / "work"


def tasks(repo, category):
    listed = json.loads((workdir(repo) / f".todo_{category}.json").read_text())["tasks"]
    return {task["description"]: task for task in listed}


async def improve(repo, model=None, api="openai", llm=None, llm_calls=2, **settings):
    """One run, in this process."""
    llm = LLMSettings(url=model.url, model="scripted", api=api, **llm or {}) if model else LLMSettings()
    job = ImproveJob(
        **{
            "repo": str(repo),
            "workdir": str(workdir(repo)),
            "interpreter": sys.executable,
            "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        }
        | settings
    )
    return await improve_job.run(job, Runtime.create(Config(llm=llm, budget=Budget(llm_calls=llm_calls))))


def unused_imports(count):
    return {"pyproject.toml": PYPROJECT, **{f"m{n}.py": "import os\n\nA = 1\n" for n in range(count)}}


def ambiguous_names(count):
    """A project with `count` modules, each with a finding that only a model can mend."""
    files = {
        f"part{n}.py": f"def first(items):\n    l = items[0]\n    return l + {n}\n" for n in range(count)
    }
    return {"pyproject.toml": PYPROJECT, **files}


def rename_l(prompt):
    """The good reply to a task of `ambiguous_names`."""
    block = prompt[prompt.index("```python") : prompt.rindex("```") + 3]
    return block.replace(" l ", " head ")
