"""An agent that sorts pets, for tests of whole runs. It knows a pet only if its prompt names it."""

import io
import json
import zipfile

from asgiref.sync import async_to_sync

from evolution import exporting, preflight, runs, task_sets
from evolution.models import Run
from tests.scenes import drain

SKILL = "skills/pets/SKILL.md"
PETS = {
    "manifest.yaml": "name: pets\nprotected: ['skills/pets/rules.txt']\n",
    SKILL: "---\nname: pets\ndescription: Name the pet that makes a noise.\n---\n\nAnswer with one word.\n",
    "skills/pets/rules.txt": "Be kind.\n",
}
NOISES = {"woof": "dog", "miaow": "cat"}


def tasks_csv(count=20):
    rows = [f"t{n},Noise {n} is {noise},{NOISES[noise]}" for n in range(count) for noise in [list(NOISES)[n % 2]]]
    return "\n".join(["id,input,target", *rows]).encode()


def solver(request):
    pet = NOISES[request.messages[-1].text.split()[-1]]
    return pet if pet in request.messages[0].text else "fish"


def editing(*lines, path=SKILL):
    """A proposer's reply that adds these lines."""
    return json.dumps({"summary": " ".join(lines), "edits": [{"path": path, "old": "", "new": x} for x in lines]})


def prepared(access, kind="evolve", commit="", count=20, **options):
    usual = {"strategy": "exemplar", "budget": 60} if kind == "evolve" else {}
    task_set = task_sets.from_file(access, tasks_csv(count), "pets")
    return preflight.prepare(
        access, kind, task_set, preflight.read_options({"scorer": "exact", **usual, **options}), commit
    )


def fresh(run):
    return Run.objects.get(pk=run.pk)


def finished(access, kind="evolve", **options):
    run = prepared(access, kind, **options)
    runs.authorise(access, run)
    drain()
    return fresh(run)


def exported(access, run, folder):
    async def read(response):
        return b"".join([chunk async for chunk in response.streaming_content])

    zipfile.ZipFile(io.BytesIO(async_to_sync(read)(exporting.download(access, run)))).extractall(folder)
    return folder
