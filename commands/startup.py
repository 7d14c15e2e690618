"""Starting fast, for the commands that are over in a second."""

import sys
from importlib import import_module


def import_plain_structlog() -> None:
    """It would import Rich for a console renderer that we never use: a fifth of the start-up."""
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        try:
            import_module("structlog")
        finally:
            del sys.modules["rich"]
