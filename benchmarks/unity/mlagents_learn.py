"""`mlagents-learn`, listening on 127.0.0.1 alone. Run it with the Python of the environment that has ML-Agents."""

import runpy
from pathlib import Path

from loopback import confine

# On import, so that both also hold in the processes that it spawns.
runpy.run_path(str(Path(__file__).parents[2] / "plugins/algorithms/mlagents/remote/libraries.py"))["adapt"]()
confine()

if __name__ == "__main__":
    from mlagents.trainers.learn import main

    main()
