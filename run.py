"""The entry point: `python run.py` in a checkout, `backedge` when installed."""

import sys
from pathlib import Path


def main() -> None:
    home = Path(__file__).resolve().parent
    sys.path.insert(0, str(home))
    try:
        from commands.main import run

        run()
    except ModuleNotFoundError as missing:
        from commands.dependencies import install_line

        print(f"{missing.name} is not installed. Run: {install_line(home)}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
