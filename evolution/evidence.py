"""The form of a run's evidence: a folder of plain files, and a receipt that holds the hash of each."""

import hashlib

FORMAT = 1
RECEIPT = "receipt.json"
SEAL = "receipt.sha256"
TASKS = "tasks.jsonl"
SAMPLES = "samples.jsonl"
LEDGER = "ledger.jsonl"
CALLS = "calls.jsonl"
CANDIDATES = "candidates.jsonl"
BLOBS = "blobs"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
