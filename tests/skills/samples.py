"""Small workspaces for tests, written out or generated."""

from hypothesis import settings
from hypothesis import strategies as st

from skills.files import File, check_path, clashes
from workspaces.errors import Invalid


def tree(contents):
    """Files from a mapping of paths to text, bytes or File."""
    return {
        path: value if isinstance(value, File) else File(value.encode() if isinstance(value, str) else value)
        for path, value in contents.items()
    }


def quick(examples=60):
    return settings(derandomize=True, database=None, deadline=None, max_examples=examples)


def _allowed(path):
    try:
        return bool(check_path(path))
    except Invalid:
        return False


paths = st.lists(st.text("ab é日\"'*:-#", min_size=1, max_size=3), min_size=1, max_size=3).map("/".join)
trees = st.dictionaries(
    paths.filter(_allowed), st.builds(File, st.binary(max_size=30), st.booleans()), max_size=5
).filter(lambda files: not clashes(files))


def soup(*words):
    """Text put together from a format's own words and signs, which gets further than random text."""
    signs = [*"\n\n[]{},'\"|>#\t\0é", ": ", "  ", "- ", "---\n", "&a ", "*a", "<<", "? ", "1", "~"]
    tags = ["!!int ", "!!bool ", "!!binary ", "!!set ", "!!timestamp ", "!!float "]
    return st.lists(st.sampled_from([*words, *words, *signs, *tags]), max_size=14).map("".join)
