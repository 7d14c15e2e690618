"""`python project_jail.py WRITABLE... -- COMMAND...` runs a tethered command that can write nowhere else."""

import os
import sys

if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 3)[0])
    from actors.executor import landlock
    from supervisor import tether_main

    split = sys.argv.index("--")

    def confine() -> None:
        if landlock.version():
            landlock.restrict(landlock.ruleset(["/"], sys.argv[1:split]))

    os._exit(tether_main.main(sys.argv[split + 1 :], confine))
