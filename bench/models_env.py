"""An environment of its own for real models, which keeps torch out of Pawl's. It is made on first use."""

import os
import subprocess
import sys
from pathlib import Path

from bench.data import ROOT

FOLDER = ROOT / ".venv-models"
REQUIREMENTS = ("torch==2.13.0", "transformers==5.27.1", "pydantic>=2.11")

# What a download needs. No token is among them: the models are public.
_PREFIXES = ("HF_HUB_", "SSL_CERT_")
_NAMES = {
    *("PATH", "HOME", "LANG", "TMPDIR", "XDG_CACHE_HOME", "HF_HOME", "HF_ENDPOINT"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
}


def is_current() -> bool:
    return Path(sys.prefix).resolve() == FOLDER.resolve()


def command(module: str, *arguments: str) -> list[str]:
    """The command that runs a module there. Give it `variables()`."""
    python, stamp, wanted = FOLDER / "bin" / "python", FOLDER / ".installed", "\n".join(REQUIREMENTS)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing torch and transformers into {FOLDER}. This happens once.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", FOLDER], check=True)
        # pip, not uv: where pip is set up to find a CPU build of torch, that saves gigabytes.
        install = [python, "-m", "pip", "install", "--quiet", *REQUIREMENTS]
        subprocess.run(install, check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    return [str(python), "-m", module, *arguments]


def variables() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name.upper() in _NAMES or name.startswith(_PREFIXES)}
    return kept | {
        "PYTHONPATH": str(ROOT),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
