"""The worker protocol, spoken by hand."""
import json
import os
import subprocess

from support.android import assemble, compiled_apk, with_entries
from support.product import BIN, winnow
from support.shaking import names_in, plain_class

MANIFEST = """<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="my.app">
  <uses-sdk android:minSdkVersion="26"/><application android:name=".App"/></manifest>"""
SHRINK = ["optimize", "app.apk", "-o", "small.apk", "--pg-conf", "rules.pro"]


def write_app(folder):
    dex = assemble(*map(plain_class, ["my/app/App", "First", "Second"]))
    with_entries(compiled_apk(MANIFEST), folder / "app.apk", {"classes.dex": dex.read_bytes()})
    (folder / "rules.pro").write_text("-include 'more règles.pro'\n")
    (folder / "more règles.pro").write_text("-keep class First\n")


def test_requests_run_in_their_sandboxes_and_finish_after_the_input_ends(tmp_path):
    for number in range(1, 81):
        (tmp_path / f"box {number}").mkdir()
        write_app(tmp_path / f"box {number}")
    (tmp_path / "box 2/rules.pro").write_text("-kep")
    (tmp_path / "box 3/flags").write_text("\r\n".join(SHRINK))
    requests = [{"requestId": number, "sandboxDir": f"box {number}", "unknown": [1],
                 "arguments": ["@flags"] if number == 3 else SHRINK} for number in range(1, 82)]
    done = winnow("--persistent_worker", input="".join(json.dumps(r, indent=1) for r in requests),
                  cwd=tmp_path)
    responses = {response["requestId"]: response for response in map(json.loads, done.stdout.splitlines())}
    assert {number: r["exitCode"] for number, r in responses.items() if r["exitCode"]} == {2: 1, 81: 3}
    assert len(responses) == 81 and responses[2]["output"].startswith("rules.pro:1:1: error: ")
    assert "First" in names_in(tmp_path / "box 3/small.apk") & names_in(tmp_path / "box 80/small.apk")


def test_a_library_is_indexed_once_for_each_content(tmp_path):
    write_app(tmp_path)
    libraries = [assemble(plain_class(name)) for name in ("lib/A", "lib/A", "lib/B")]
    requests = [{"arguments": [*SHRINK, "--lib", str(library), "--report", f"{number}.json"]}
                for number, library in enumerate(libraries)]
    winnow("--persistent_worker", input="".join(map(json.dumps, requests)), cwd=tmp_path)
    reports = [json.loads((tmp_path / f"{number}.json").read_text()) for number in range(3)]
    assert [report["counters"]["libraries_indexed"] for report in reports] == [1, 0, 1]


def test_a_cancelled_request_is_answered_once_and_holds_up_no_other(tmp_path):
    write_app(tmp_path)
    os.mkfifo(tmp_path / "never")
    with subprocess.Popen([BIN / "winnow", "--persistent_worker"], cwd=tmp_path, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        def send(**request):
            print(json.dumps(request), file=worker.stdin, flush=True)

        send(requestId=1, arguments=["optimize", "never", "-o", "out.dex"])
        send(requestId=2, arguments=SHRINK)
        assert json.loads(worker.stdout.readline())["requestId"] == 2
        send(requestId=2, cancel=True)
        send(requestId=1, cancel=True)
        worker.stdin.close()
        [response] = map(json.loads, worker.stdout)
    assert (response["requestId"], response["wasCancelled"], worker.returncode) == (1, True, 0)
    assert not (tmp_path / "out.dex").exists()


def test_requests_without_an_id_are_answered_in_order_and_other_protocols_refused():
    requests = '{"arguments": ["--version"]} {"arguments": ["nonsense"]} {}\n\x05\n\x03abc'
    done = winnow("--persistent_worker", input=requests, status=2)
    assert [json.loads(line)["exitCode"] for line in done.stdout.splitlines()] == [0, 2, 2]
    assert "requires-worker-protocol" in done.stderr
