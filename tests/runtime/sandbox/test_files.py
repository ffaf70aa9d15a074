import os
import subprocess

from .machine import SECRET


def test_pawls_home_and_other_commands_folders_cannot_be_read(machine):
    # Open to everyone, so that only the sandbox stands in the way.
    other = machine.folder({"secret": SECRET}, mode=0o777)
    result = machine.run(machine.shell('cat "$1/secret"; ls "$1"; ln -s "$1" link; cat link/secret', other))
    assert result.stdout == b""
    assert result.stderr.count(b"\n") == 3


def test_a_readable_folder_is_read_only_and_its_programs_are_on_the_path(machine):
    venv = machine.folder({"bin/agent": "#!/bin/sh\necho ran"}, mode=0o777, inside=machine.folder())
    script = 'agent; echo x >> "$1/bin/agent"; touch "$1/new"; ln "$1/bin/agent" own && : > own; rm "$1/bin/agent"'
    assert machine.run(machine.shell(script, venv), readable=(venv,)).stdout == b"ran\n"
    assert sorted(path.name for path in venv.rglob("*")) == ["agent", "bin"]
    assert (venv / "bin" / "agent").read_text() == "#!/bin/sh\necho ran"


def test_hidden_paths_and_neighbouring_roots_stay_unreadable_inside_a_readable_folder(machine):
    files = {"open": "open", "key": SECRET, "home/db": SECRET, "home/runs/other/file": SECRET}
    shared = machine.folder({**files, "runs/other/file": SECRET}, mode=0o777)
    (shared / "shortcut").symlink_to("home")
    script = 'cd "$1"; cat open key home/db shortcut/db "$HOME/../../other/file"; : > "$HOME/written"'
    commands = [
        machine.shell(script, shared, root=machine.folder(inside=shared / runs)) for runs in ("home/runs", "runs")
    ]
    results = machine.run_all(*commands, readable=(shared,), hidden=(shared / "home", shared / "key"))
    assert [(result.exit_code, result.stdout) for result in results] == [(0, b"open")] * 2


def test_nothing_outside_the_root_changes(machine):
    outside = machine.folder({"kept": "kept"}, mode=0o777)
    script = 'echo x > "$1/new"; echo x > "$1/kept"; mv "$1/kept" .; rm "$1/kept"; echo x > ../stray; echo ran'
    assert machine.run(machine.shell(script, outside)).stdout == b"ran\n"
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"kept": "kept"}
    assert not (machine.home / "stray").exists()


def test_lending_a_root_gives_away_no_file_that_it_only_links_to(machine):
    outside = machine.folder({"soft": "", "hard": ""})
    root = machine.folder()
    (root / "soft").symlink_to(outside / "soft")
    os.link(outside / "hard", root / "hard")
    before = [path.stat().st_ctime_ns for path in sorted(outside.iterdir())]
    machine.output(machine.command("true", root=root))
    assert [path.stat().st_ctime_ns for path in sorted(outside.iterdir())] == before


def test_the_caller_can_delete_a_root_left_locked_and_bottomless(machine):
    command = machine.script("""
        import os
        top = os.getcwd()
        os.makedirs("locked/inner")
        os.chmod("locked", 0)
        for _ in range(1100):
            os.mkdir("deep")
            os.chdir("deep")
        os.chmod(top, 0)
    """)
    machine.output(command)
    remove = "import shutil, sys; shutil.rmtree(sys.argv[1])"
    subprocess.run([machine.python, "-c", remove, command.root], user=machine.user, check=True)
    assert not command.root.exists()
