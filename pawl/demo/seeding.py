"""What the demo does as the server starts. Other copies wait for their first use, to keep that quick."""

from collections.abc import Iterable

from judging import calibration
from pawl.demo import copies, wiring
from pawl.demo.agents import TRIAGE
from workspaces.access import Access, Actor
from workspaces.models import User


def seed(admin: User, url: str) -> list[Access]:
    """Point every copy at `url`, and give the admin the triage agent. Returns what it made."""
    wiring.move(url, list(copies.marks().values_list("workspace", flat=True)))
    actor = Actor(admin)
    return [] if copies.find(actor, TRIAGE) else [copies.create(actor, TRIAGE)]


def calibrate(workspaces: Iterable[Access]) -> None:
    """Apart from `seed`, because it needs the simulator to be listening."""
    for access in workspaces:
        calibration.start(access)
