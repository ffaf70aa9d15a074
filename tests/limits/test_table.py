"""The table in docs/limits.md says what the code does."""

import re
from pkgutil import resolve_name

from tests.data import ROOT
from workspaces import limits

UNITS = {"": 1, " KiB": 1024, " MiB": limits.MIB, " GiB": limits.GIB}
ROWS = re.findall(r"^\| [^*].*? \| (.+?) \| .+ \| (`.+`) \| (.*)\|$", (ROOT / "docs/limits.md").read_text(), re.M)


def test_every_figure_equals_its_constant_and_names_a_test():
    assert len(ROWS) == (ROOT / "docs/limits.md").read_text().count("[test]") > 0
    for figures, constants, test in ROWS:
        stated = re.findall(r"(\d+(?:,\d{3})*)( [KMG]iB)?", figures)
        coded = [resolve_name(name) for name in re.findall("`(.+?)`", constants)]
        assert [int(number.replace(",", "")) * UNITS[unit] for number, unit in stated] == coded, constants
        assert (ROOT / "docs" / re.search(r"\((.+)\)", test)[1]).is_file(), test


def test_every_shared_limit_is_in_the_table():
    listed = set(re.findall(r"`workspaces\.limits\.(\w+)`", str(ROWS)))
    assert {name for name in vars(limits) if name.isupper()} - listed == {"MIB", "GIB"}
