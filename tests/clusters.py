"""A real Dask scheduler and real workers, as processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.fuzzing import wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


class DaskCluster(ExitStack):
    def __init__(self, folder, *options, env=None):
        super().__init__()
        self.folder, self.env = Path(folder), os.environ | (env or {})
        self.folder.mkdir(exist_ok=True)
        self.log = self.folder / "dask.log"
        contact = self.folder / "scheduler.json"
        self.scheduler = self.start(
            "-m", "dask", "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", contact, *options
        )
        try:
            wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        except BaseException:
            self.close()
            raise
        self.address = json.loads(contact.read_text())["address"]

    def start(self, *arguments, env=None):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.folder,
                env=self.env | (env or {}),
                stdout=log,
                stderr=log,
            )
        self.callback(lambda: process.poll() is None and kill(process))
        return process

    def add_worker(self, *options, env=None, nanny=False):
        options = ["--nthreads", "1", "--local-directory", self.folder / "local", *options]
        options += ["--nanny" if nanny else "--no-nanny"]
        return self.start("-m", "dask", "worker", self.address, *LOOPBACK, *options, env=env)

    def wait_for_workers(self, count):
        wait_until(lambda: self.log.read_text().count("Starting worker compute stream") >= count)
