"""Tries a Pawl that is installed outside the checkout: `python -m tests.installed PROGRAM [AGENT...]`.

It must serve every static file, and rule rightly on each scenario of these agents of the demo (by default all).
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from bench.site import Site
from bench.starting import play
from pawl.demo.agents import AGENTS
from tests.data import ROOT

STATIC = ROOT / "frontend/static"


def main(program, *agents):
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        Site(Path(scratch, "home"), demo=True, program=Path(program)) as site,
    ):
        assert "Pawl" in site.api.get(f"{site.url}/", follow_redirects=True).raise_for_status().text
        for file in filter(Path.is_file, STATIC.rglob("*")):
            assert site.api.get(f"{site.url}/static/{file.relative_to(STATIC)}").content == file.read_bytes(), file
        for agent in map(AGENTS.get, agents or AGENTS):
            for scenario in agent.scenarios:
                verdict = play(site, agent, scenario)
                print(f"{agent.name}, {scenario.title}: {verdict['decision']} after {verdict['replays']} replays")
                assert verdict["decision"] == ("PASS" if scenario.harmless else "BLOCK"), verdict["reason"]
    assert site.process.returncode == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
