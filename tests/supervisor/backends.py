import functools
import inspect

import anyio
import pytest
from trio.testing import MockClock


def on_both_backends(test=None, *, virtual_clock=True):
    """Run an async test on asyncio, and on trio, where time passes only while everything waits."""
    if test is None:
        return functools.partial(on_both_backends, virtual_clock=virtual_clock)

    def run(backend, **fixtures):
        options = {"clock": MockClock(autojump_threshold=0)} if backend == "trio" and virtual_clock else {}
        anyio.run(functools.partial(test, **fixtures), backend=backend, backend_options=options)

    signature = inspect.signature(test)
    extra = inspect.Parameter("backend", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    run.__signature__ = signature.replace(parameters=[extra, *signature.parameters.values()])
    return pytest.mark.parametrize("backend", ["trio", "asyncio"])(run)
