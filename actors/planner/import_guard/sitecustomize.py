"""Loaded by the project's own Python, of any version, when it starts.

An editable install leads to the user's checkout. This turns such imports to the copy under test.
"""

import os
import sys
from importlib.util import spec_from_file_location

CHECKOUT, COPY = os.environ["BACKEDGE_CHECKOUT"], os.environ["BACKEDGE_COPY"]


def in_copy(path: str) -> str:
    real = os.path.realpath(path)
    if not (real + os.sep).startswith(CHECKOUT + os.sep):
        return path
    twin = COPY + real[len(CHECKOUT) :]
    return twin if os.path.exists(twin) else path  # noqa: PTH110 - pathlib is slow to import


class Redirect:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> object:
        if path is not None:  # a submodule is found through its package
            return None
        for finder in sys.meta_path:
            if "editable" not in str(getattr(finder, "__module__", "")):
                continue
            spec = finder.find_spec(name, None)
            if spec and spec.origin and in_copy(spec.origin) != spec.origin:
                return spec_from_file_location(name, in_copy(spec.origin))
        return None


sys.path[:] = map(in_copy, sys.path)
sys.meta_path.insert(0, Redirect)  # type: ignore[arg-type]
