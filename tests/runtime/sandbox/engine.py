"""A stand-in for the docker and podman commands, built on bubblewrap. Its one image is the host's /usr.

Like a real engine it rejects unknown options, shows only what is mounted, and passes on no environment.
"""

import argparse
import csv
import json
import os
import shutil
import sys
from pathlib import Path

IMAGE = "python:3.12-slim"


def parse(words):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("rm", "interactive", "read-only", "no-healthcheck"):
        parser.add_argument(f"--{flag}", action="store_true")
    valued = "name network cap-drop security-opt log-driver pull tmpfs user userns memory memory-swap pids-limit"
    for option in (*valued.split(), "entrypoint"):
        parser.add_argument(f"--{option}")
    parser.add_argument("--mount", action="append")
    parser.add_argument("image")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    return parser.parse_args(words)


def run(asked):
    if asked.image != IMAGE:
        sys.exit(f"No such image: {asked.image}")
    argv = [shutil.which("bwrap"), "--unshare-all", "--as-pid-1", "--proc", "/proc", "--dev", "/dev"]
    argv += ["--share-net"] if asked.network != "none" else []
    argv += ["--tmpfs", "/dev/shm", "--remount-ro", "/dev", "--tmpfs", asked.tmpfs.partition(":")[0]]
    for folder in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd"):
        argv += ["--ro-bind-try", folder, folder]
    for row in csv.reader(asked.mount):
        mount = dict(field.partition("=")[::2] for field in row)
        if mount["type"] == "tmpfs":
            argv += ["--tmpfs", mount["target"]]
        else:
            argv += ["--ro-bind" if "readonly" in mount else "--bind", mount["source"], mount["target"]]
    argv += ["--remount-ro", "/"] if asked.read_only else []
    if not asked.interactive:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    user, group = map(int, asked.user.split(":"))
    os.setgid(group)
    os.setuid(user)
    os.execve(argv[0], [*argv, asked.entrypoint, *asked.arguments], {"PATH": "/usr/bin"})


if __name__ == "__main__":
    with Path(os.environ["ENGINE_LOG"]).open("a") as log:
        print(json.dumps(sys.argv[1:]), file=log)
    if sys.argv[1] == "run":
        run(parse(sys.argv[2:]))
