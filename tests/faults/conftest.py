from contextlib import ExitStack

import pytest

from tests.faults.rush import Rush
from tests.faults.traps import Traps


@pytest.fixture(scope="module")
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    return Traps(tmp_path_factory.mktemp("traps"))


@pytest.fixture(scope="module")
def rush(stack, site, traps):
    """One install and its workspaces take all the faults of a module in turn."""
    return Rush(stack, site, traps)
