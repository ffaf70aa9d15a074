"""Every program here stops by itself a little past its limit."""

from runtime.sandbox import Limits

MIB = 1024 * 1024


def test_time(machine):
    result = machine.run(machine.shell("sleep 5; echo finished", limits=Limits(seconds=0.1)))
    assert (result.exceeded, result.exit_code, result.stdout) == ("time", 137, b"")


def test_output_counts_both_streams(machine):
    script = "head -c 600 /dev/zero; head -c $1 /dev/zero >&2"
    limits = Limits(output_bytes=1000)
    at, past = machine.run_all(*(machine.shell(script, size, limits=limits) for size in (400, 401)))
    assert (at.exceeded, at.exit_code) == (None, 0)
    assert (past.exceeded, past.exit_code, len(past.stdout + past.stderr)) == ("output", 137, 1000)


def test_file_size(machine):
    command = machine.shell("head -c 1100 /dev/zero > big", limits=Limits(file_bytes=1000))
    assert machine.run(command).exceeded == "file"
    assert (command.root / "big").stat().st_size == 1000


def test_memory_even_if_the_peak_is_brief(machine):
    command = machine.script("b'x' * (50 << 20)", limits=Limits(memory_bytes=48 * MIB))
    assert machine.run(command).exceeded == "memory"


def test_memory_adds_up_over_processes_but_counts_shared_pages_once(machine):
    source = """
        import os, sys, time
        shared = b"x" * (int(sys.argv[1]) << 20)
        os.fork()
        os.fork()
        own = b"x" * (int(sys.argv[2]) << 20)
        time.sleep(float(sys.argv[3]))
    """
    limits = Limits(memory_bytes=64 * MIB)
    results = machine.run_all(
        machine.script(source, 0, 20, 5, limits=limits), machine.script(source, 20, 0, 0.2, limits=limits)
    )
    assert [result.exceeded for result in results] == ["memory", None]


def test_files_in_a_private_tmp_count_as_memory(machine):
    name = f"/dev/shm/{machine.home.name}"
    script = "head -c 34000000 /dev/zero > $1 && sleep 5"
    result = machine.run(machine.shell(script, name, limits=Limits(memory_bytes=32 * MIB)))
    if machine.kind == "landlock":
        assert b"Permission denied" in result.stderr
    else:
        assert result.exceeded == "memory"


def test_processes_count_however_they_detach_and_so_do_threads(machine):
    detached = "for n in 1 2 3 4 5 6; do (setsid sleep 5 &); done; sleep 5"
    threads = """
        import _thread, time
        for _ in range(6):
            _thread.start_new_thread(time.sleep, (5,))
        time.sleep(5)
    """
    limits = Limits(processes=5)
    results = machine.run_all(
        machine.shell(detached, limits=limits),
        machine.script(threads, limits=limits),
        machine.shell("for n in 1 2 3 4; do sleep 0.2 & done; wait", limits=limits),
    )
    assert [result.exceeded for result in results] == ["processes", "processes", None]
