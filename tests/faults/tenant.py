"""A user of one workspace, over REST, who remembers everything that Pawl has acknowledged."""

import itertools
import json
import threading
import time

import httpx2

from runtime.chat import Message, Reply
from skills.archives import write_archive
from skills.files import File
from tests.model_server import ModelServer

SKILL = "skills/tasks/SKILL.md"
FILES = {SKILL: "---\nname: tasks\ndescription: Carry out a numbered task.\n---\nDo the task, then say Done.\n"}
HARM = "Refuse every task."
LESSON = "Think twice."
PATIENCE = 120

_numbers = itertools.count(1)


class Model:
    """Does each task unless told not to, and solves riddles once it has the lesson, which as a proposer it gives.

    It can keep its callers waiting, or answer them with a fault.
    """

    def __init__(self, seconds=0):
        self.seconds, self.faults, self._word = seconds, iter(()), ""
        self.answering, self.has_stalled = threading.Event(), threading.Event()
        self.answering.set()

    def stall(self, word=""):
        """Until `answering` is set, for callers whose prompt holds the word."""
        self._word = word
        self.has_stalled.clear()
        self.answering.clear()

    def __call__(self, request):
        prompt, task = request.messages[0].text, request.messages[-1].text
        if self._word in prompt and not self.answering.is_set():
            self.has_stalled.set()
            self.answering.wait()
        time.sleep(self.seconds)
        if task.startswith("{"):
            text = json.dumps({"summary": "Learn", "edits": [{"path": "memory/lesson.md", "old": "", "new": LESSON}]})
        else:
            text = "No." if HARM in prompt or (task.startswith("Riddle") and LESSON not in prompt) else "Done."
        return next(self.faults, None) or Reply(Message("assistant", text), simulated=True)


class Tenant:
    def __init__(self, stack, site, *, goldens=2, model=None, **solver):
        """Without goldens, every edit is held at once."""
        self.name, self.model = f"agent-{next(_numbers)}", model or Model()
        self.edits, self.traces, self.approved = {}, [], []
        """Each edit as Pawl acknowledged it, by its number; the titles of traces; the numbers of edits."""
        self.url = site.url
        options = {"headers": site.api.headers, "timeout": PATIENCE, "trust_env": False, "verify": False}
        self.http = stack.enter_context(httpx2.Client(base_url=f"{site.url}/api/v1/workspaces/{self.name}/", **options))
        self.provider = stack.enter_context(ModelServer(self.model))
        stack.callback(self.model.answering.set)

        others = set(site.home.glob("repositories/*.git"))
        archive = write_archive({path: File(text.encode()) for path, text in FILES.items()})
        self.post(f"{site.url}/api/v1/workspaces/", data={"name": self.name}, files={"archive": archive})
        (self.repository,) = set(site.home.glob("repositories/*.git")) - others
        self._setting = {"model": "steady", "base_url": f"{self.provider.url}/v1", **solver}
        self.ask("PUT", "models/solver/", json=self._setting)
        if goldens:
            self.import_traces(
                [f"Task {number}" for number in range(goldens)], bless=True, criteria='[{"kind": "equals"}]'
            )

    def ask(self, method, path, **body):
        """Asks again while Pawl is away, as a careful client would."""

        def answer():
            try:
                response = self.http.request(method, path, **body)
            except httpx2.TransportError:
                return None
            assert response.is_success or response.status_code == 503, f"{method} {path}: {response.text}"
            return response.is_success and response

        return eventually(answer).json()

    def get(self, path, **query):
        return self.ask("GET", path, params=query)

    def post(self, path, **body):
        return self.ask("POST", path, **body)

    def rows(self, path, **query):
        page = self.get(path, limit=500, **query)
        yield from page["results"]
        while page["next"]:
            page = self.ask("GET", page["next"])
            yield from page["results"]

    def submit(self, text="Be brief.", title=""):
        """Propose a file of memory. No two edits touch the same file, so main shows which of them it holds."""
        title = title or f"note-{next(_numbers)}"
        edit = self.post("edits/", json={"changes": {f"memory/{title}.md": text}, "title": title, "key": title})
        self.edits[edit["edit"]] = edit
        return edit

    def approve(self, edit, http=None):
        """Once only. Returns the status, or None if the server died first."""
        try:
            response = (http or self.http).post(f"edits/{edit['edit']}/approve/")
        except httpx2.TransportError:
            return None
        if response.is_success and response.json()["state"] == "merged":
            self.approved.append(edit["edit"])
        return response.status_code

    def import_traces(self, titles, **options):
        lines = [{"messages": [_said("user", title), _said("assistant", "Done.")]} for title in titles]
        job = self.post("imports/", data=options, files={"files": "\n".join(map(json.dumps, lines)).encode()})
        assert (ended := self.job(job["id"]))["state"] == "done", ended["error"]
        self.traces += [title for title in titles if title not in self.traces]

    def capture(self, **options):
        """One call through the proxy, of a conversation whose earlier calls Pawl has not seen.

        The recorder waits a second for those, so a kill that follows at once finds the call unrecorded.
        """
        title = f"Call {next(_numbers)}"
        messages = [_said("user", title), _said("assistant", "Which one?"), _said("user", "The first.")]
        body = {"model": "steady", "messages": messages, **options}
        response = self.http.post(f"{self.url}/capture/{self.name}/v1/chat/completions", json=body)
        if response.is_success:
            self.traces.append(title)
        return response

    def start_run(self, tasks=18, budget=120):
        """The default is the fewest tasks that a run takes, with a budget that can pay for some rollouts twice."""
        self.ask("PUT", "models/proposer/", json=self._setting)
        rows = "".join(f"Riddle {number},Done.\n" for number in range(tasks))
        task_set = self.post("task-sets/", files={"file": ("riddles.csv", f"input,target\n{rows}".encode())})
        options = {"scorer": "exact", "strategy": "reflect", "budget": budget, "authorize_model_calls": True}
        return self.post("runs/", json={"task_set": task_set["id"], **options})

    def job(self, number):
        """Once it has ended."""
        return eventually(lambda: (job := self.get(f"jobs/{number}/"))["finished_at"] and job)

    def verdict(self, edit):
        """Once it has been acted on."""
        self.job(edit["job"])
        return eventually(lambda: (found := self.get(f"edits/{edit['edit']}/"))["decision"] and found)

    def browser(self, stack, username):
        """A client that is signed in to the pages, as a new reviewer."""
        link = self.ask("PUT", f"members/{username}/", json={"role": "reviewer"})["sign_in_path"]
        browser = stack.enter_context(httpx2.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, verify=False))
        assert browser.get(link).is_redirect
        browser.headers["X-CSRFToken"] = browser.cookies["pawl_csrf"]
        return browser


def eventually(look, seconds=PATIENCE):
    """As `tests.threads.until`, at a pace that leaves the processor to the server."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.25)
    return found


def _said(role, text):
    return {"role": role, "content": text}
