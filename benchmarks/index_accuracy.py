"""The index's routes, models, tasks and tests, against what real projects report at run time."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure
from benchmarks.index import backedge, fetched
from benchmarks.index_frameworks import AUTOMATIC
from benchmarks.runs import RUN

# What to install, the package to index, and how `index_truth` asks its framework.
PROJECTS = (
    ("ihatemoney==7.2.1", "ihatemoney", "ihatemoney"),
    ("django-helpdesk==2.6.1", "helpdesk", "helpdesk"),
    ("pretix==2026.10.1", "pretix", "pretix"),
    ("autogenstudio==0.4.2.2", "autogenstudio", "autogenstudio"),
    ("prefect==3.10.0", "prefect", "prefect"),
    ("optuna==5.1.0", "optuna", "optuna"),
    ("networkx==3.6.1 numpy pytest", "networkx", "pytest_tests:networkx"),
    ("toolz==1.2.0 pytest", "toolz", "pytest_tests:toolz"),
    ("alerta-server==9.1.0 celery pysaml2", "alerta", "alerta"),
    ("flask-monitoringdashboard==5.1.0", "flask_monitoringdashboard", "monitoring_dashboard"),
    ("invenio-accounts==9.1.0", "invenio_accounts", "invenio_accounts"),
    ("django-oscar==4.2.1 sorl-thumbnail", "oscar", "oscar"),
    ("wiki==0.13.0", "wiki", "wiki"),
    ("pretalx==2025.2.2", "pretalx", "pretalx"),
    ("wagtail==8.1.1", "wagtail", "wagtail"),
    ("dstack[server,gateway]==0.22.5 httpx2", "dstack", "dstack"),
    ("tiled[server]==0.2.23", "tiled", "tiled"),
    ("optimade[server]==1.5.0", "optimade", "optimade"),
    ("joblib==1.6.0 numpy distributed pytest", "joblib", "pytest_tests:joblib"),
    ("jsonschema==4.26.0 jsonpath-ng pytest", "jsonschema", "pytest_tests:jsonschema"),
    ("pint==0.25.3 numpy dask distributed pytest", "pint", "pytest_tests:pint"),
    ("tornado==6.6.2 pytest", "tornado", "pytest_tests:tornado"),
    ("httpbin==0.10.4", "httpbin", "plain_flask:httpbin.core"),
    ("sqlite-web==0.8.2", "sqlite_web", "plain_flask:sqlite_web.sqlite_web"),
    ("changedetection.io==0.60.10", "changedetectionio", "changedetection"),
    ("flexget==3.22.8", "flexget", "flexget"),
    ("django-allauth[socialaccount,mfa]==65.23.4 python3-openid python3-saml", "allauth", "allauth"),
    ("django-machina==1.3.1", "machina", "machina"),
    ("ara[server]==1.8.0", "ara", "own_site:ara.server.settings"),
    ("django-sql-explorer==5.3.1 celery", "explorer", "explorer"),
    ("fractal-server==2.18.5", "fractal_server", "fractal"),
    ("chainlit==2.12.0", "chainlit", "plain_fastapi:chainlit.server"),
    ("argilla-server==2.8.0", "argilla_server", "argilla"),
    ("lnbits==1.6.2 bitstring<4.4", "lnbits", "lnbits"),
    ("mlserver==1.7.1", "mlserver", "mlserver"),
    ("zenml[server]==0.98.0", "zenml", "zenml"),
)


def indexed(kind: str, database: Path) -> set[tuple[str, ...]]:
    def query(name: str) -> Any:
        return json.loads(backedge("query", name, "--db", database, "--json"))

    if kind == "routes":
        return {
            (row["path"], method)
            for row in query("routes")
            for method in row["methods"]
            if method not in AUTOMATIC
        }
    if kind in ("paths", "tasks", "tests"):
        name, key = {"paths": ("routes", "path"), "tasks": ("tasks", "name"), "tests": ("tests", "node_id")}[
            kind
        ]
        return {(row[key],) for row in query(name)}
    models = [(row["name"].rpartition(".")[2], row) for row in query("models")]
    if kind == "models":
        return {(name, row["table"]) for name, row in models}
    return {(name, field["name"]) for name, row in models for field in row["fields"]}


def compare(site: Path, package: str, asked: str) -> Iterator[tuple[str, set[Any], set[Any]]]:
    with tempfile.TemporaryDirectory() as scratch:
        search_path = f"{RUN.parent}{os.pathsep}{site}"
        environment = {"PATH": os.environ["PATH"], "HOME": scratch, "PYTHONPATH": search_path}
        command = [sys.executable, "-S", "-P", "-m", "benchmarks.index_truth", asked]
        output = subprocess.check_output(command, cwd=scratch, env=environment, stderr=subprocess.DEVNULL)
        backedge("index", site / package, "--db", database := Path(scratch, "index.db"))
        for kind, truth in json.loads(output.splitlines()[-1]).items():
            yield kind, set(map(tuple, truth)), indexed(kind, database)


def measure() -> Iterator[Figure]:
    for requirements, package, asked in PROJECTS:
        for kind, truth, found in compare(fetched(*requirements.split()), package, asked):
            right = 100 * len(truth & found)
            yield Figure(f"{package}: precision of {len(found)} {kind}", right / max(len(found), 1), "%")
            yield Figure(f"{package}: recall of {len(truth)} {kind}", right / len(truth), "%")
