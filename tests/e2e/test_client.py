"""The winnow command: finding a daemon, files in and out, and reports."""
import json
import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.android import assemble_folder
from support.product import BIN, TESTS, optimize, run, wait_until, winnow


@pytest.fixture(scope="module")
def app():
    return assemble_folder(TESTS / "sample")


@pytest.fixture(scope="module")
def expected(app, tmp_path_factory):
    output = tmp_path_factory.mktemp("expected") / "out.dex"
    optimize(app, output)
    assert output.stat().st_size < app.stat().st_size
    return output.read_bytes()


@pytest.fixture
def runtime(monkeypatch):
    """A folder in which no daemon has run."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield Path(folder)
        winnow("stop")


def daemon_pid():
    return int(re.search(r"pid: (\d+)", winnow("status").stdout)[1])


def daemons_in(runtime):
    return run("pgrep", "-f", f"winnowd.*{runtime}", status=None).stdout.split()


def test_twenty_clients_at_once_start_one_daemon(runtime, app, expected, tmp_path):
    clients = [subprocess.Popen([BIN / "winnow", "optimize", app, "-o", tmp_path / f"{n}.dex", "--report",
                                 tmp_path / f"{n}.json"], stdout=subprocess.PIPE) for n in range(20)]
    # Reading to the end also shows that the daemon holds none of a client's pipes.
    assert [(client.communicate(timeout=60)[0], client.returncode) for client in clients] == [(b"", 0)] * 20
    for n in range(20):
        assert (tmp_path / f"{n}.dex").read_bytes() == expected
        assert '"decode"' in (tmp_path / f"{n}.json").read_text()
    assert daemons_in(runtime) == [str(daemon_pid())]
    path, = runtime.glob("winnow/*.sock")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    winnow("stop")
    wait_until(lambda: not daemons_in(runtime), "the daemon exits")
    assert not path.exists()
    assert "no daemon" in winnow("status", status=3).stderr


def test_a_killed_daemon_is_replaced(runtime, app, tmp_path):
    winnow("optimize", app, "-o", tmp_path / "out.dex")
    first = daemon_pid()
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not daemons_in(runtime), "the daemon is gone")
    winnow("optimize", app, "-o", tmp_path / "out.dex")
    assert daemon_pid() != first


def test_without_a_daemon_the_work_is_done_in_process(runtime, app, expected, tmp_path):
    run(shutil.copy(BIN / "winnow", tmp_path), "optimize", app, "-o", tmp_path / "alone.dex")
    (runtime / "winnow").chmod(0o777)
    winnow("optimize", app, "-o", tmp_path / "unsafe.dex")
    assert (tmp_path / "alone.dex").read_bytes() == (tmp_path / "unsafe.dex").read_bytes() == expected
    assert not daemons_in(runtime)


def test_a_named_server_is_used_or_the_command_fails(daemon, app, tmp_path):
    assert f"pid: {daemon.process.pid}\n" in winnow("status", env=os.environ | {
        "WINNOW_SERVER": daemon.address}).stdout
    done = winnow("optimize", app, "-o", tmp_path / "out.dex", "--server", f"unix:{tmp_path}/none", status=3)
    assert "No such file" in done.stderr and not (tmp_path / "out.dex").exists()


@pytest.mark.parametrize("arguments, cause", [
    ("", "no command"), ("optimise", "unknown command"), ("optimize -o x", "no input"),
    ("optimize APP", "no output"), ("optimize APP -o", "needs a value"),
    ("optimize APP -o x --fast", "unknown option"), ("optimize APP -o x --min-api 2x", "takes a number"),
    ("optimize APP -o x --passes folded", "unknown pass"), ("status --min-api 3", "does not apply"),
    ("optimize APP APP -o x", "would both be written"), ("optimize APP -o x --server here", "here"),
])
def test_bad_usage(app, tmp_path, arguments, cause):
    done = winnow(*arguments.replace("APP", str(app)).split(), cwd=tmp_path, status=2)
    assert re.fullmatch(f"winnow: error: .*{cause}.*\n", done.stderr)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", ["-o x --report ./app.dex", "-o x --html x", "-o x --trace y --depfile y",
                                     "-o k.pro --pg-conf k.pro", "-o x --pg-conf seeds.pro"])
def test_a_file_given_for_two_purposes_is_not_overwritten(app, tmp_path, options):
    files = {"app.dex": app.read_bytes(), "k.pro": b"-dontshrink", "seeds.pro": b"-printseeds app.dex"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert "two purposes" in winnow("optimize", "app.dex", *options.split(), cwd=tmp_path, status=2).stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
    winnow("optimize", "app.dex", "-o", "/dev/null", "--report", "/dev/null", cwd=tmp_path)


def test_help_and_version():
    assert "--passes LIST" in winnow("--help").stdout
    assert re.fullmatch(r"winnow \d+\.\d+\.\d+\+[0-9a-f]+\n", winnow("--version").stdout)


def test_the_command_needs_nothing_from_openssls_shared_library():
    """Loading it would add half to the time that the command takes to start."""
    imported = run("nm", "--dynamic", "--undefined-only", BIN / "winnow").stdout
    assert "@GLIBC" in imported and "@OPENSSL" not in imported


def test_a_folder_gives_a_folder(app, expected, tmp_path):
    (tmp_path / "in ü/sub").mkdir(parents=True)
    shutil.copy(app, tmp_path / "in ü/sub/classes.dex")
    (tmp_path / "in ü/empty.txt").touch()
    winnow("optimize", "in ü/", "-o", "new/out", cwd=tmp_path)
    assert (tmp_path / "new/out/sub/classes.dex").read_bytes() == expected
    assert (tmp_path / "new/out/empty.txt").read_bytes() == b""
    (tmp_path / "in ü/broken.dex").write_text("not dex")
    assert "in ü/broken.dex: error" in winnow("optimize", "in ü", "-o", "other", cwd=tmp_path,
                                              status=1).stderr
    assert not (tmp_path / "other").exists()


def test_an_output_folder_inside_the_input_is_not_read(app, expected, tmp_path):
    (tmp_path / "classes.dex").write_bytes(app.read_bytes())
    for _ in range(2):
        assert not winnow("optimize", ".", "-o", "a/out", "--in-process", cwd=tmp_path).stderr
    assert [path.read_bytes() for path in (tmp_path / "a").rglob("*.dex")] == [expected]


def test_pipes_links_and_rewriting_in_place(app, expected, tmp_path):
    piped = subprocess.run([BIN / "winnow", "optimize", "/dev/stdin", "-o", "/dev/stdout"],
                           input=app.read_bytes(), capture_output=True, check=True)
    assert piped.stdout == expected
    shutil.copy(app, tmp_path / "app.dex")
    (tmp_path / "link.dex").symlink_to("app.dex")
    winnow("optimize", tmp_path / "app.dex", "-o", tmp_path / "link.dex")
    assert (tmp_path / "link.dex").is_symlink() and (tmp_path / "app.dex").read_bytes() == expected


def test_a_failed_write_leaves_every_earlier_output(app, tmp_path):
    (tmp_path / "out.dex").write_text("earlier")
    (tmp_path / "file").touch()
    winnow("optimize", app, "-o", tmp_path / "out.dex", "--report", tmp_path / "file/report.json", status=3)
    done = run("prlimit", "--fsize=100", BIN / "winnow", "optimize", app, "-o", tmp_path / "out.dex",
               "--in-process", status=3)
    assert "cannot write" in done.stderr
    assert (tmp_path / "out.dex").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "out.dex"]
    assert "missing.dex: error: cannot read" in winnow("optimize", "missing.dex", "-o", "x", status=1).stderr


def test_timings_report_and_trace(app, tmp_path):
    done = winnow("optimize", app, "-o", "out.dex", "--timings", "--report=r.json", "--trace", "t.json",
                  "--no-cache", cwd=tmp_path)
    report = json.loads((tmp_path / "r.json").read_text())
    assert {"timings", "counters",
            "diagnostics"} <= set(report) and report["counters"]["branches_folded"] == 2
    assert re.search(rf"^optimize +[\d.]+ +[\d.]+ +{report['timings']['work']}$", done.stderr, re.M)
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    named_lanes = {event["tid"] for event in events if event["ph"] == "M"}
    spans = [event for event in events if event["ph"] == "X"]
    assert {span["tid"] for span in spans} == named_lanes and "fold" in {span["name"] for span in spans}
    assert all(0 <= span["ts"] <= span["ts"] + span["dur"] <= spans[0]["dur"] + 0.01 for span in spans)
