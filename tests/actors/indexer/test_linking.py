import subprocess
import sys
from pathlib import Path
from random import Random
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.indexer import linker, shards
from tests.actors.indexer.conftest import dump, update, write

SITE = {
    "mall/__init__.py": "from .base import *\nfrom . import tools",
    "mall/base.py": """
        from django.db import models
        from django.forms import Form, CharField
        __all__ = ["Stamped", "Named", "make"]
        class Stamped(models.Model):
            made = models.DateTimeField()
            class Meta: abstract = True
            def touch(self): pass
        class Named(Form):
            name = CharField()
        def make(): return Stamped()
    """,
    "mall/tools.py": """
        from flask import Blueprint
        from celery import shared_task
        from os import system as run
        pages = Blueprint("pages", __name__, url_prefix="/p")
        def job(function): return shared_task(function)
        def install(app): app.add_url_rule("/x", view_func=job)
        def spare(): pass
    """,
    "mall/shop/models.py": """
        from mall import Stamped, Named, make, tools
        from django.conf import settings
        class Order(Stamped):
            def touch(self): tools.run("ls")
        class Signup(Named):
            class Meta: fields = [settings.EXTRA]
        make().touch()
        @tools.job
        def mail(thing): thing.touch()
    """,
    "mall/shop/views.py": """
        from ..tools import pages, install
        from .models import mail
        from flask import Flask
        @pages.route("/buy")
        def buy(): mail.delay()
        app = Flask(__name__)
        app.register_blueprint(pages)
        install(app)
    """,
    "mall/settings.py": "EXTRA = 'email'\nDEFAULT_AUTO_FIELD = 'django.db.models.BigAutoField'",
    "mall/checks.py": "class Checks:\n def test_one(self): pass\n def test_two(self): pass",
    "test_mall.py": "from mall.checks import Checks\nimport mall\nclass TestAll(Checks): mall.tools.spare",
}


@pytest.fixture(params=[1, 3])
def small_shards(request, monkeypatch):
    monkeypatch.setattr(shards, "MAX_WEIGHT", request.param)


def test_after_any_edits_the_rows_are_those_of_a_fresh_index(tmp_path, small_shards):
    random, folder = Random(shards.MAX_WEIGHT), tmp_path / "project"
    write(folder, SITE)
    for turn in range(40):
        path = random.choice(list(SITE))
        lines = dedent(SITE[path]).split("\n")
        at = random.randrange(len(lines))
        lines[at : at + 1] = random.choice(
            [[], ["", lines[at]], [lines[at]], [lines[at].replace("a", "e", 1)]]
        )
        write(folder, {path: "\n".join(lines)})
        if random.random() < 0.15:
            (folder / path).unlink()
        update(folder, tmp_path / "kept.db")
        update(folder, tmp_path / f"{turn}.db")
        assert dump(tmp_path / "kept.db", with_steps=False) == dump(tmp_path / f"{turn}.db", with_steps=False)


@pytest.mark.parametrize(
    ("old", "new", "steps"),
    [
        ("def spare", "def added(): pass\ndef spare", {"mall/tools.py"}),
        ("os import system as run", "os import popen as run", {"mall/tools.py", "mall/shop/models.py"}),
    ],
)
def test_an_edit_links_only_the_shards_that_can_see_it(tmp_path, monkeypatch, old, new, steps):
    monkeypatch.setattr(shards, "MAX_WEIGHT", 1)
    write(tmp_path / "project", SITE)
    update(tmp_path / "project", tmp_path / "index.db")
    write(tmp_path / "project", {"mall/tools.py": dedent(SITE["mall/tools.py"]).replace(old, new)})
    ran, run = set(), linker.run_step
    monkeypatch.setattr(linker, "run_step", lambda library, step: ran.add(step.name) or run(library, step))
    update(tmp_path / "project", tmp_path / "index.db")
    assert ran & SITE.keys() == steps
    assert "graphql" not in ran


@given(st.dictionaries(st.text("ab/", min_size=1), st.integers(0, 8 << 20)))
def test_shards_hold_each_file_once_within_their_weight(sizes):
    found = shards.shards(sizes)
    assert [path for shard in found for path in shard] == sorted(sizes)
    for shard in found:
        weight = sum(1 + sizes[path] // shards.BYTES_PER_WEIGHT for path in shard)
        assert len(shard) == 1 or weight <= shards.MAX_WEIGHT


def test_tests_come_from_a_new_module_behind_two_star_imports(tmp_path, small_shards):
    folder = tmp_path / "project"
    write(folder, {"test_all.py": "from near import *", "near.py": "from far import *"})
    update(folder, tmp_path / "index.db")
    write(folder, {"far.py": "def test_far(): pass"})
    update(folder, tmp_path / "index.db")
    (found,) = dump(tmp_path / "index.db")["tests"]
    assert "test_all.py::test_far" in found


def test_a_submodule_that_its_package_imports_in_a_circle_is_found_from_each_side(index):
    index(
        {
            "main.py": "from mall import tools",
            "mall/__init__.py": "from .base import tools",
            "mall/base.py": "from mall import tools",
            "mall/tools.py": "",
        }
    )
    assert index.rows("target", "imports") == {("mall.tools",)}


def test_a_script_may_have_the_name_of_an_extractor(tmp_path):
    write(tmp_path, {"tasks": "from celery import shared_task\n@shared_task\ndef mail(): pass"})
    update(tmp_path / "tasks", tmp_path / "index.db")
    assert len(dump(tmp_path / "index.db")["tasks"]) == 1


def test_a_worker_links_a_later_update_with_that_update_s_facts(tmp_path):
    script = """
        import pickle
        from pathlib import Path
        from actors.indexer import worker
        from tests.actors.indexer.conftest import update, write
        folder, database = Path(sys.argv[1]), sys.argv[2]
        for base in ("dict", "tuple"):
            write(folder, {"a.py": f"class A({base}): pass"})
            update(folder, database)
            (linked,) = pickle.loads(worker.link(database, [("a.py", ["a.py"])]))
            print(linked.rows["bases"][0][3])
    """
    command = [sys.executable, "-c", f"import sys{dedent(script)}", tmp_path / "project", tmp_path / "db"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True, timeout=60)
    assert printed.split() == ["builtins.dict", "builtins.tuple"]
