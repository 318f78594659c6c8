"""TCP, tokens, TLS, and replicas behind HAProxy."""
import os
import random
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest

from support.android import assemble, class_text, write_zip
from support.product import BIN, RpcError, optimize, run, wait_until, winnow
from support.service import (TOKENS, Relay, RemoteDaemon, by_hash, free_port, haproxy, make_certificate,
                             padded_app,
                             small_app, stats_of, to_be_killed, write_tokens)


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    return write_tokens(tmp_path_factory.mktemp("tokens"))


@pytest.fixture(scope="module")
def remote(tokens):
    with RemoteDaemon(tokens, "--workers", 2) as running:
        yield running


@pytest.mark.parametrize("arguments, cause", [
    ("--listen tcp:127.0.0.1:PORT", "needs --token-file"),
    ("--listen tcp:0.0.0.0:PORT --token-file TOKENS", "add --allow-remote"),
    ("--listen tcp:[::]:PORT --token-file TOKENS", "add --allow-remote"),
    ("--listen tls:127.0.0.1:PORT --token-file TOKENS", "behind HAProxy"),
    ("--listen tcp:127.0.0.1:70000 --token-file TOKENS", "not of the form"),
    ("--listen tcp:127.0.0.1:PORT --token-file /dev/null", "holds no token"),
    (f"--listen tcp:127.0.0.1:PORT --token-file {BIN / 'winnowd'}", ":1:1: error: a token is one word"),
])
def test_tcp_is_served_only_when_it_is_safe(tokens, arguments, cause):
    arguments = arguments.replace("PORT", str(free_port())).replace("TOKENS", str(tokens))
    assert cause in run(BIN / "winnowd", *arguments.split(), status=2, timeout=30).stderr


@pytest.mark.parametrize("message, cause", [
    (msgpack.packb([0, 1, "stats", []]), "needs a token"),
    (msgpack.packb([0, 1, "hello", []]), "needs a token"),
    (msgpack.packb([0, 1, "hello", [{"token": TOKENS[0][:-1]}]]), "does not accept"),
    (msgpack.packb([0, 1, "hello", [{"token": ""}]]), "does not accept"),
    (b"\x94\x00\x01\xa8optimize\x91\xc6\x10\x00\x00\x00", "needs a token"),
])
def test_a_stranger_gets_one_short_message(remote, message, cause):
    with remote.dial() as rpc:
        rpc.socket.sendall(message + msgpack.packb([0, 2, "hello", [{"token": TOKENS[0]}]]))
        assert cause in rpc.receive()[2][1]
        assert rpc.receive() is None


def test_a_token_holder_cannot_stop_the_daemon(remote):
    with remote.dial(TOKENS[1]) as rpc, pytest.raises(RpcError, match="own user"):
        rpc.call("stop")


def test_each_token_and_user_has_a_cache_of_its_own(remote):
    data = small_app().read_bytes()
    with remote.dial(TOKENS[0]) as first, remote.dial(TOKENS[1]) as second, remote.connect() as local:
        for rpc in (first, second, local):
            with pytest.raises(RpcError, match="does not hold"):
                rpc.call("optimize", inputs=[by_hash("a", data)])
            assert rpc.call("optimize", inputs=[{"name": "a", "data": data}])["counters"]["cache_hits"] == 0
    with remote.dial(TOKENS[0]) as again:
        assert again.call("optimize", inputs=[by_hash("a", data)])["counters"]["cache_hits"] == 1
    assert TOKENS[0] not in remote.log.read_text()


def test_the_command_sends_only_what_the_server_lacks(remote, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff# mine\r\n\r\n\t{TOKENS[1]} \r\nunused".encode())
    first, second = (padded_app(tmp_path / f"{n}.zip", 1 << 20, n) for n in (1, 2))
    server = ["--server", remote.tcp, "--token-file", tmp_path / "token"]
    winnow("optimize", first, "-o", tmp_path / "alone.zip", *server)
    with Relay(remote) as relay:
        winnow("optimize", first, second, "-o", tmp_path / "out", "--server", relay.address, *server[2:])
    assert 1 << 20 < relay.bytes_sent < 1.02 * (1 << 20)
    optimize([first, second], tmp_path / "expected")
    run("diff", "-r", tmp_path / "out", tmp_path / "expected")
    assert "--token-file" in winnow("status", "--server", remote.tcp, status=2).stderr
    winnow("status", "--server", remote.tcp, env=os.environ | {"WINNOW_TOKEN_FILE": str(tmp_path / "token")})
    (tmp_path / "token").write_text("wrong")
    assert "does not accept the token" in winnow("status", *server, status=3).stderr


def test_a_rebuilt_archive_sends_only_the_dex_that_changed(remote, tokens, tmp_path):
    def build(name):
        entries = {"classes.dex": small_app().read_bytes(),
                   "classes2.dex": assemble(class_text(f"L{name};")).read_bytes(),
                   **{f"res/{n}": random.Random(n).randbytes(5000) for n in range(40)}}
        app = write_zip(tmp_path / "app.zip", entries)
        with Relay(remote) as relay:
            winnow("optimize", app, "-o", tmp_path / "out.zip", "--server", relay.address, "--token-file",
                   tokens)
        optimize(app, tmp_path / "expected.zip")
        assert (tmp_path / "out.zip").read_bytes() == (tmp_path / "expected.zip").read_bytes()
        return relay.bytes_sent

    assert build("First") > 200_000 and build("Another") < 20_000


def test_local_files_that_did_not_change_are_not_sent_again(remote, tmp_path):
    (tmp_path / "classes.dex").write_bytes(small_app().read_bytes())
    sent = []
    for name in ("First", "Another"):
        (tmp_path / "classes2.dex").write_bytes(assemble(class_text(f"L{name};")).read_bytes())
        with Relay(remote, is_local=True) as relay:
            winnow("optimize", *tmp_path.glob("*.dex"), "-o", tmp_path / "out", "--server", relay.address)
        sent.append(relay.bytes_sent)
    assert sent[1] < 2000 < small_app().stat().st_size


def test_parts_are_joined(remote):
    data = small_app().read_bytes()
    parts = [{"name": "a", "data": data[at:at + 999], "continues": at > 0} for at in range(0, len(data), 999)]
    with remote.connect() as rpc:
        assert (rpc.call("optimize", inputs=parts)["outputs"]
                == rpc.call("optimize", inputs=[{"name": "a", "data": data}])["outputs"])
        with pytest.raises(RpcError, match="continues nothing"):
            rpc.call("optimize", inputs=parts[1:])


def test_a_lost_connection_is_tried_again(remote, tokens, tmp_path):
    """The relay cuts its first connections at once, inside the request and inside the reply."""
    app = padded_app(tmp_path / "app.zip", 2 << 20)
    optimize(app, tmp_path / "expected.zip")

    with Relay(remote, limits=[(0, 0), (1 << 20, 1 << 30), (1 << 30, 1 << 20), (1 << 30, 1 << 30)]) as relay:
        winnow("optimize", app, "-o", tmp_path / "out.zip", "--no-cache", "--token-file", tokens,
               "--server", relay.address)
    assert (tmp_path / "out.zip").read_bytes() == (tmp_path / "expected.zip").read_bytes()


def test_tls_verifies_the_certificate_and_the_name(remote, tokens, tmp_path):
    certificate, other = make_certificate(tmp_path, "server"), make_certificate(tmp_path, "other")

    def status(address, authority, status):
        done = winnow("status", "--server", address, "--token-file", tokens, status=status,
                      env=os.environ | {"SSL_CERT_FILE": str(authority)})
        return done.stdout + done.stderr

    with haproxy(certificate, remote, remote) as (port, _):
        assert f"pid: {remote.process.pid}" in status(f"tls:localhost:{port}", certificate, 0)
        assert "not trusted: self-signed" in status(f"tls:localhost:{port}", other, 3)
        assert "not trusted: IP address mismatch" in status(f"tls:127.0.0.1:{port}", certificate, 3)
    misnamed = make_certificate(tmp_path, "misnamed", "DNS:elsewhere.invalid,IP:127.0.0.1")
    with haproxy(misnamed, remote, remote) as (port, _):
        assert "not trusted: hostname mismatch" in status(f"tls:localhost:{port}", misnamed, 3)
        assert "pid: " in status(f"tls:127.0.0.1:{port}", misnamed, 0)
    assert "cannot start TLS" in status(f"tls:127.0.0.1:{remote.port}", certificate, 3)


def test_32_clients_outlive_a_replica(tokens, tmp_path):
    apps = [padded_app(tmp_path / f"{n}.zip", 600_000, n) for n in range(4)]
    for app in apps:
        optimize(app, app.with_suffix(".expected"))
    certificate = make_certificate(tmp_path, "server")

    def client(number):
        for turn in range(4):
            app, output = apps[(number + turn) % len(apps)], tmp_path / f"out-{number}.zip"
            winnow("optimize", app, "-o", output, "--server", f"tls:localhost:{port}", "--token-file", tokens,
                   *["--no-cache"][:(number + turn) % 3],
                   env=os.environ | {"SSL_CERT_FILE": str(certificate)})
            assert output.read_bytes() == app.with_suffix(".expected").read_bytes()
            output.unlink()

    def is_mid_run():
        stats = stats_of(victim)
        return stats["jobs_done"] >= 4 and stats["jobs_active"]

    with to_be_killed(RemoteDaemon(tokens, "--workers", 1)) as victim, \
            RemoteDaemon(tokens, "--workers", 1) as survivor, \
            haproxy(certificate, victim, survivor) as (port, log), ThreadPoolExecutor(32) as clients:
        results = clients.map(client, range(32))
        wait_until(is_mid_run, "the first replica is busy")
        victim.process.kill()
        assert len(list(results)) == 32
        wait_until(lambda: "replica1 is DOWN" in log.read_text(), "the health check notices")
        assert "replica2 is DOWN" not in log.read_text()
