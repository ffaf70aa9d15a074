"""A workspace that has been lived in, and ways to look at what is stored of one."""

import io
import json
import tempfile
import zipfile
from pathlib import Path

from django.apps import apps

from metrics import curation, examples, grading, labels
from metrics.output_files import Opinion
from operations import notifications
from operations.archives import exports, tables
from operations.archives.backups import LIVE_STATE
from tests.scenes import add_traces, adding, bless, drain, judged, refund, shop_model
from traces import privacy
from traces.folders import footprints, scanning, snapshots
from traces.folders.staging import Scene

AWKWARD = "Refund order 9 for ada@shop.test \0 \u2028 'é' \"😀\""
LEDGER = "".join(f"entry {number}: {number**3}\n" for number in range(300))


def folder_of(access, **texts):
    with tempfile.TemporaryDirectory() as root:
        for name, text in texts.items():
            Path(root, name).write_text(text)
        return snapshots.store(access.workspace, scanning.scan(Path(root)))


def with_files(access, trace, before, after):
    return footprints.attach(access, trace, Scene(folder_of(access, **before)), folder_of(access, **after))


def live_in(shop, model_for):
    """A golden, a merged and a blocked edit, a trace with files, a label, a metric, a mask and secrets."""
    model = model_for(shop, shop_model, api_key="made-up-key")
    privacy.add(shop, "email")
    bless(shop, refund(1))
    assert judged(shop, adding("Be brief.")).decision == "PASS"
    assert judged(shop, {"prompts/system.md": "You work at a shop. FORGET\n"}).decision == "BLOCK"
    odd, worked = add_traces(shop, refund(AWKWARD), refund(2))
    with_files(shop, worked, {"ledger": LEDGER}, {"ledger": LEDGER + "refund\n"})
    labels.rule_on(shop, odd, Opinion(0.0, "Wrong order."))
    metric = examples.create(shop, "report", None)
    version = curation.rewrite(shop, metric, curation.add(shop, metric, {"kind": "phrases", "phrases": ["9"]}).name)
    grading.start_traces(shop, version, shop.workspace.traces.filter(pk=odd.pk))
    drain()
    notifications.add(shop, "http://127.0.0.1:9/hook")
    return model


def exported(access):
    file = io.BytesIO()
    exports.write(access, file)
    return file


def everything():
    models = (model for model in tables.models_of(apps) if model._meta.label not in LIVE_STATE)
    return {model._meta.label: list(model._base_manager.order_by("pk").values()) for model in models}


def altered(file, header=None, members=None):
    """A sound zip with other contents. A member that is given as None is left out."""
    copy = io.BytesIO()
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(copy, "w") as new:
        held = {name: old.read(name) for name in old.namelist()} | (members or {})
        held["pawl.json"] = json.dumps(json.loads(held["pawl.json"]) | (header or {}))
        for name, data in held.items():
            if data is not None:
                new.writestr(name, data)
    return copy
