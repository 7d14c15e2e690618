"""All of backedge that runs inside a Dask worker: it starts a node, and passes bytes to and from it.

Dask sends these functions by value, so they use the standard library alone. The node is a process of its
own, running the coordinator's own source. So backedge need not be installed on the worker, no other
version or other package named `supervisor` can get in, and the worker's event loop stays free.
"""

import asyncio
import io
import os
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from supervisor.tether import SECRET_NAME

NODES = "backedge_nodes"  # the worker's attribute that holds each run's process, and the task that awaits it
HEADER = 8  # bytes of a frame's length
BOOT = "import sys; sys.path[0] = sys.argv[1]; from commands.jobs.cluster_node import main; main(sys.argv[2])"


async def start_node(run: str, code: bytes, dask_worker: Any) -> None:
    """A node that this run already has on the worker is replaced."""
    nodes = vars(dask_worker).setdefault(NODES, {})
    if run in nodes:
        with suppress(ProcessLookupError):
            nodes[run][0].terminate()
    folder = Path(tempfile.mkdtemp(prefix="backedge-", dir=dask_worker.local_directory))
    await asyncio.to_thread(zipfile.ZipFile(io.BytesIO(code)).extractall, folder / "code")
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", BOOT, folder / "code", folder / "work"),
        env={name: text for name, text in os.environ.items() if not SECRET_NAME.search(name)},
        stdin=asyncio.subprocess.PIPE,  # its lifeline: it ends when the worker does, however that ends
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )

    async def last_words() -> str:
        assert process.stderr
        errors = await process.stderr.read()
        status = await process.wait()
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        return errors.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {status}"

    nodes[run] = (process, asyncio.create_task(last_words()))


async def ask_node(run: str, message: bytes, dask_worker: Any) -> bytes | str:
    """The node's answer; or, as text, why it has ended."""
    process, ending = vars(dask_worker)[NODES][run]
    try:
        process.stdin.write(len(message).to_bytes(HEADER) + message)
        await process.stdin.drain()
        return bytes(
            await process.stdout.readexactly(int.from_bytes(await process.stdout.readexactly(HEADER)))
        )
    except (asyncio.IncompleteReadError, ConnectionError):
        return str(await asyncio.shield(ending))


async def stop_node(run: str, dask_worker: Any) -> None:
    if node := vars(dask_worker).get(NODES, {}).get(run):
        with suppress(ProcessLookupError):
            node[0].terminate()
        node[1].add_done_callback(lambda _: vars(dask_worker)[NODES].pop(run, None))
