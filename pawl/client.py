"""A typed Python client for runs. It needs a running server, and no Django.

from pawl.client import Pawl
run = Pawl().evolve("support", "tasks.csv", scorer="exact", strategy="reflect", budget=600)
print(run.authorize().wait().locked)
"""

from pawl.cli.run_client import Locked, Pawl, Run, RunOptions
from workspaces.errors import PawlError

__all__ = ["Locked", "Pawl", "PawlError", "Run", "RunOptions"]
