"""Inputs, servers and loads for the tests of the service. All traffic stays on this machine."""
import contextlib
import hashlib
import os
import random
import re
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack

from support.android import assemble, dex_files, resealed, write_zip
from support.product import BIN, ROOT, Connection, Daemon, run, wait_until
from support.random_dex import random_program

TOKENS = ["first-0123456789abcdef", "second-0123456789abcdef"]
# Sanitizers reserve terabytes of addresses and hold on to freed memory.
IS_SANITIZED = any(name in (BIN / "winnowd").read_bytes() for name in (b"__asan_init", b"__tsan_init"))


def small_app():
    return assemble(*random_program(seed=1, count=300), api=19)


def padded_app(path, size, seed=0):
    """An archive that is large but quick to optimize."""
    entries = {"classes.dex": small_app().read_bytes(), "assets/blob": random.Random(seed).randbytes(size)}
    return write_zip(path, entries, method=0)


def numbered_method(number):
    """A code item that returns the number after a branch that folds."""
    code = struct.pack("<HHHHIH", 0x0012, 0x0039, 2, 0x0014, number, 0x000f)
    return struct.pack("<HHHHII", 1, 0, 0, 0, 0, len(code) // 2) + code


def folded_method(number):
    code = struct.pack("<HIH", 0x0014, number, 0x000f)
    return struct.pack("<HHHHII", 1, 0, 0, 0, 0, len(code) // 2) + code


def method_request(number):
    return {"format": "dex", "methods": [{"code": numbered_method(number)}]}


def many_copies(count, **options):
    data = small_app().read_bytes()
    return {"inputs": [{"name": f"{n}.dex", "data": data} for n in range(count)],
            "options": {"no_cache": True, **options}}


def slow_request(rpc, copies):
    """Much work in a short message: one uploaded file under many names."""
    data = small_app().read_bytes()
    rpc.call("optimize", inputs=[{"name": "a.dex", "data": data}])
    return {"inputs": [by_hash(f"{n}.dex", data) for n in range(copies)], "options": {"no_cache": True}}


def by_hash(name, data):
    return {"name": name, "sha256": hashlib.sha256(data).digest()}


def stats_of(daemon):
    with daemon.connect() as rpc:
        stats = rpc.call("stats")
    return stats | {key: {row["name"]: row for row in stats[key]} for key in ("caches", "latency", "phases")}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_tokens(folder):
    path = Path(folder, "tokens")
    path.write_text("".join(token + "\n" for token in TOKENS))
    return path


class RemoteDaemon(Daemon):
    """Also listens on a loopback port."""

    def __init__(self, tokens, *options):
        self.port = free_port()
        self.tcp = f"tcp:127.0.0.1:{self.port}"
        super().__init__("--listen", self.tcp, "--token-file", tokens, *options)
        stats_of(self)

    def dial(self, token=None):
        connection = Connection(("127.0.0.1", self.port), socket.AF_INET)
        if token:
            connection.call("hello", token=token)
        return connection


class Relay:
    """Stands before a daemon, and counts what clients send. It takes one connection for each pair of
    limits, and cuts it after so many bytes up or down."""

    def __init__(self, daemon, is_local=False, limits=((1 << 40, 1 << 40),)):
        self.dial, self.bytes_sent = daemon.connect if is_local else daemon.dial, 0
        self.door = (socket.create_server(f"{daemon.path}-{time.monotonic_ns()}", family=socket.AF_UNIX)
                     if is_local else socket.create_server(("127.0.0.1", 0)))
        name = self.door.getsockname()
        self.address = f"unix:{name}" if is_local else f"tcp:127.0.0.1:{name[1]}"
        self.door.settimeout(30)
        self.threads = ThreadPoolExecutor()
        self.relayed = self.threads.submit(self.relay, limits)

    @staticmethod
    def pump(source, sink, most):
        moved = 0
        with contextlib.suppress(OSError):
            while moved < most and (data := source.recv(min(most - moved, 1 << 16))):
                sink.sendall(data)
                moved += len(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        return moved

    def relay(self, limits):
        for up, down in limits:
            with self.door.accept()[0] as client, self.dial() as server:
                upward = self.threads.submit(self.pump, client, server.socket, up)
                self.pump(server.socket, client, down)
                self.bytes_sent += upward.result()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.door, self.threads:
            self.relayed.result()


@contextlib.contextmanager
def to_be_killed(daemon):
    """Leaving the block does not check how the daemon ended."""
    try:
        yield daemon
    finally:
        daemon.process.kill()
        with contextlib.suppress(AssertionError):
            daemon.__exit__()


def make_certificate(folder, name, subject="DNS:localhost"):
    """The path of a self-signed certificate. The key is beside it, where HAProxy looks."""
    path = Path(folder, f"{name}.pem")
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days",
        1,
        "-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}", "-keyout", f"{path}.key", "-out",
        path)
    return path


@contextlib.contextmanager
def haproxy(certificate, first, second):
    """The shipped configuration in front of two replicas. Yields its port and its log."""
    port, log = free_port(), certificate.with_suffix(".log")
    settings = {"WINNOW_BIND": f"127.0.0.1:{port}", "WINNOW_CERTIFICATE": str(certificate),
                "WINNOW_REPLICA_1": f"127.0.0.1:{first.port}", "WINNOW_REPLICA_2": f"127.0.0.1:{second.port}"}
    with open(log, "w") as out:
        proxy = subprocess.Popen(["/usr/sbin/haproxy", "-db", "-f", ROOT / "systemd/haproxy.cfg"],
                                 env=os.environ | settings, stderr=out)
    try:
        wait_until(lambda: proxy.poll() is not None or listens(port), "HAProxy listens")
        assert proxy.poll() is None, log.read_text()
        yield port, log
    finally:
        proxy.kill()
        proxy.wait()


class MixedLoad:
    """Clients that check every reply, among others that misbehave."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.dex = assemble(*random_program(seed=3, count=5), api=19).read_bytes()
        with daemon.connect() as rpc:
            self.optimized = rpc.call("optimize",
                                      inputs=[{"name": "a", "data": self.dex}])["outputs"][0]["data"]

    def one_request(self, chance):
        """(method, params, a check of the error and the result)."""
        kind, number = chance.random(), chance.getrandbits(32)
        if kind < 0.7:
            return "optimize_methods", method_request(number), \
                lambda error, result: result["methods"][0]["code"] == folded_method(number)
        if kind < 0.85:
            name = f"{number}.dex"
            request = {"inputs": [{"name": name, "data": self.dex}], "options": {"no_cache": kind < 0.75}}
            return "optimize", request, \
                lambda error, result: result["outputs"] == [{"name": name, "data": self.optimized}]
        if kind < 0.92:
            return "optimize", {"inputs": [{"name": f"{number}", "data": self.dex[:200]}]}, \
                lambda error, result: error[0] == 1 and error[1].startswith(f"{number}: error")
        if kind < 0.96:
            return f"m{number}", {}, lambda error, result: error[0] == 2 and f"m{number}" in error[1]
        return "stats", {}, lambda error, result: result["pid"] == self.daemon.process.pid

    def behave(self, rpc, chance, count):
        while count:
            checks = {}
            for _ in range(min(count, chance.randint(1, 20))):
                method, params, check = self.one_request(chance)
                checks[rpc.send(method, **params)] = check
            count -= len(checks)
            while checks:
                _, answered, error, result = rpc.receive()
                assert checks.pop(answered)(error, result), error

    def misbehave(self, chance):
        """Returns a connection to leave open, or None."""
        rpc = self.daemon.connect()
        whole = msgpack.packb([0, 1, "optimize", [{"inputs": [{"name": "a", "data": self.dex * 30}]}]])
        kind = chance.choice(["garbage", "half", "half and gone", "gone", "deaf"])
        if kind == "garbage":
            rpc.socket.sendall(chance.choice([b"", b"\x94\x00\x01"]) + chance.randbytes(300))
        elif kind.startswith("half"):
            rpc.socket.sendall(whole[:chance.randrange(1, len(whole))])
        else:
            rpc.socket.sendall(whole + msgpack.packb([0, 2, "optimize_methods", [method_request(1)]]) * 50)
        if kind in ("half", "deaf"):
            return rpc
        rpc.socket.close()
        return None

    def run(self, connections, requests, seed):
        """All the connections are open at once, and share the requests."""
        def client(rpc, number):
            chance = random.Random(seed * connections + number)
            with rpc:
                self.behave(rpc, chance, requests // connections // 2)
                left_open = self.misbehave(chance)
                self.behave(rpc, chance, requests // connections // 2)
            return left_open

        opened = [self.daemon.connect() for _ in range(connections)]
        with ThreadPoolExecutor(connections) as clients:
            left_open = list(clients.map(client, opened, range(connections)))
        for rpc in filter(None, left_open):
            rpc.socket.close()
        wait_until(lambda: stats_of(self.daemon)["connections"] == 1, "every connection is closed")


def one_method_latencies(daemon, count, pause=0.001):
    """Sorted round trips in milliseconds."""
    taken = []
    with daemon.connect() as rpc:
        for number in range(count):
            start = time.perf_counter()
            result = rpc.call("optimize_methods", **method_request(number))
            taken.append((time.perf_counter() - start) * 1000)
            assert result["methods"][0]["code"] == folded_method(number)
            time.sleep(pause)
    return sorted(taken)


def multiplied_app(app, path, times):
    """An archive with `times` copies of each dex file, whose classes have packages of their own."""
    def renamed(dex, copy):
        for package in b"androidx android/support com org io net kotlin kotlinx fi junit _COROUTINE".split():
            # The digits follow the slash in ASCII, so the strings stay sorted. An L after a NUL is a length.
            dex = re.sub(rb"L(?<!\0L)%s/" % package, b"L%s%c" % (package, ord("/") + copy), dex)
        return resealed(dex)

    copies = [renamed(dex, copy) for copy in range(times) for dex in dex_files(app).values()]
    return write_zip(path, {f"classes{n + 1 if n else ''}.dex": dex for n, dex in enumerate(copies)},
                     method=0)
