"""The proposer over a real socket, and the command strategy in the real sandbox."""

import json

import pytest

from evolution import strategies
from evolution.desk import StoredDesk
from evolution.guarding import guard
from runtime import jobs, llm
from runtime.models import ModelCall
from tests.evolution.strategies.briefs import ScriptedDesk, brief_of, failure, files_of, skill, text_of
from tests.model_server import Failure, ModelServer
from traces.agents.command import CannotStart
from workspaces.errors import Forbidden, Invalid

PROMPT = "prompts/system.md"
FILES = {"manifest.yaml": "protected: [eval/**]\n", PROMPT: "Be brief.\n", "eval/answers.txt": "42\n"}
EDITOR = """
import json, os, sys, urllib.request as web
brief = json.load(sys.stdin)
assert brief == json.load(open(os.environ["PAWL_BRIEF"]))
def ask(url):
    body = json.dumps({"model": "any", "messages": [{"role": "user", "content": brief["examples"][0]["feedback"]}]})
    request = web.Request(url + "/chat/completions", body.encode(), {"Content-Type": "application/json"})
    try:
        return json.load(web.urlopen(request))["choices"][0]["message"]["content"]
    except OSError:
        return "unreachable"
seen = [open("eval/answers.txt").read(), *map(ask, [os.environ["OPENAI_BASE_URL"], *sys.argv[1:]])]
open("prompts/system.md", "w").write(json.dumps(seen))
open("manifest.yaml", "w").write("protected: []")
print("working", "Asked the model", sep="\\n")
"""


@pytest.fixture
def propose(shop):
    def propose(name, texts=FILES, **options):
        desk = StoredDesk(jobs.Context(jobs.enqueue(shop, "test_model", {}), 60))
        return strategies.load(name, options).propose(brief_of(texts, [failure("Hello", "Too curt.")]), desk)

    return propose


def test_a_chatty_server_is_understood_a_useless_one_passes_and_an_outage_raises(shop, model_for, propose):
    chatty = f'Here you go: {{"edits": [{{"path": "{PROMPT}", "new": "Be warm."}}]}}'
    steps = [Failure(503, "Busy"), '{"summary": "", "edits": []}', chatty, chatty, "No.", "No.", Failure(401, "Who?")]
    model_for(shop, *steps, role="proposer")

    assert propose("reflect").summary == "The proposer made no edit."
    assert text_of(propose("reflect"), PROMPT) == "Be brief.\n\nBe warm.\n"
    assert "holds no JSON object" in propose("reflect").summary
    with pytest.raises(llm.ModelUnavailable, match="Who"):
        propose("reflect")
    assert [call.role for call in ModelCall.objects.all()] == ["proposer"] * len(steps)


def test_a_program_edits_a_checkout_with_the_proposer_and_its_granted_hosts_alone(shop, model_for, propose):
    model_for(shop, lambda request: f"About: {request.messages[-1].text}", role="proposer")
    texts = FILES | {"eval/editor.py": EDITOR}

    with ModelServer("granted") as granted, ModelServer("other") as other:
        urls = [f"http://localhost:{server.server_port}/v1" for server in (granted, other)]
        command = ["python3", "eval/editor.py", *urls]
        proposal = propose("command", texts, command=command, hosts=f"localhost:{granted.server_port}")

    assert json.loads(text_of(proposal, PROMPT)) == ["", "About: Too curt.", "granted", "unreachable"]
    assert proposal.summary == "Asked the model"
    assert guard(files_of(texts), proposal.files, brief_of(texts).manifest, 8_000).restored == ["manifest.yaml"]
    assert ModelCall.objects.get().role == "proposer"


def test_a_program_that_fails_passes_the_generation_and_one_that_is_missing_stops_the_run(propose):
    for script, cause in {
        f"echo more >> {PROMPT}; echo Out of ideas >&2; exit 3": "exited with status 3: Out of ideas",
        "sleep 60": "past its limit on time",
        "mkfifo prompts/pipe": "is a device, pipe or socket",
        "ln -s ../../work/brief.json prompts/link": "points outside the folder",
        "cd ..; mv checkout moved; ln -s moved checkout": "replaced its checkout with a link",
        "echo Fine as it is": "changed nothing. Fine as it is",
    }.items():
        proposal = propose("command", command=["sh", "-c", script], timeout=0.5 if "sleep" in script else 60)
        assert cause in proposal.summary
        assert proposal.files == files_of(FILES)
    with pytest.raises(CannotStart, match="no-such-program"):
        propose("command", command="no-such-program --now")


def test_only_an_instance_admin_grants_hosts():
    strategy = strategies.load("command", {"command": "true", "hosts": ["localhost:1"]})

    strategy.check(brief_of(FILES).parent, by_instance_admin=True)
    with pytest.raises(Forbidden, match="instance admin"):
        strategy.check(brief_of(FILES).parent, by_instance_admin=False)
    with pytest.raises(Invalid, match="is not a host"):
        strategies.load("command", {"command": "true", "hosts": ["*"]})


def test_a_program_has_its_whole_timeout_however_little_its_job_has_left(shop):
    context = jobs.Context(jobs.enqueue(shop, "test_model", {}), 60)
    context.extend(-60)
    strategy = strategies.load("command", {"command": ["sh", "-c", "sleep 0.3; echo Done"], "timeout": 14_400})

    assert "Done" in strategy.propose(brief_of(FILES), StoredDesk(context)).summary
    assert context.seconds == 14_400


@pytest.mark.parametrize(
    ("manifest", "layers"),
    [("", ["prompts", "skills", "memory", "team/hours"]), ("evolvable_layers: [skills]", ["skills"])],
)
def test_a_proposer_is_told_every_place_that_the_guard_allows(manifest, layers):
    (hours,) = skill("hours", "Tell opening hours.", "Nine to five.").values()
    texts = {"manifest.yaml": manifest, "team/hours/SKILL.md": hours, **skill("refunds", "Refund.", "Be fair.")}
    brief, desk = brief_of(texts, [failure("Refund me.")]), ScriptedDesk()
    desk.run = lambda program, files, told: (files, str(json.loads(told)["layers"]))

    assert strategies.load("command", {"command": "true"}).propose(brief, desk).summary.endswith(str(layers))
    strategies.load("reflect", {}).propose(brief, desk)
    assert desk.asked["edits"]["layers"] == layers
