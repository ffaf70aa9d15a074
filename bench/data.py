"""Where the public data sets are."""

import json
import os
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def data_path(name: str) -> Path:
    """A data set's path. Without it the benchmark is skipped, except in CI, where it fails."""
    path = Path(os.environ.get("PAWL_DATA") or ROOT.parent / "shared" / "data") / name
    if not path.exists():
        print(f"Skipped: {path} is missing; set PAWL_DATA to the folder of public data sets.")
        raise SystemExit(os.environ.get("CI", "").lower() == "true")
    return path


def rows(name: str) -> list[dict[str, Any]]:
    with data_path(name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
