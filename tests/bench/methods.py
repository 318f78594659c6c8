"""Bare method bodies: one beside `hello` and under load, and a batch beside the file that it came from."""
import json
import statistics
import tempfile
import threading
import time
from pathlib import Path

import msgpack

from support.android import code_items, dex_files
from support.corpus import corpus
from support.dotnet_sdk import sdk
from support.hexagon import documents, function, one_add_with_uses
from support.interfaces import file_of
from support.product import Daemon, wait_until, winnow
from support.service import method_request, multiplied_app, one_method_latencies, stats_of
from support.sized_jobs import dotnet, folding, hexagon
from support.timing import print_table

ONE_METHOD = {
    "dex": method_request(1),
    "cil": {"format": "cil", "methods": [{"code": bytes.fromhex("1e 16 2c02 172a 182a")}]},
    "hexagon": {"format": "hexagon", "methods": [{"code": function("f", one_add_with_uses(2)).encode()}]},
}


def round_trip_us(rpc, method, params, runs):
    """From sending to the last byte of the reply. Encoding and decoding would measure Python."""
    assert not any(result.get("error") for result in rpc.call(method, **params).get("methods", []))
    request, taken = msgpack.packb([0, 1, method, [params]]), []
    unpacker = msgpack.Unpacker(max_buffer_size=1 << 30)
    for _ in range(runs):
        start = time.perf_counter()
        rpc.socket.sendall(request)
        while True:
            unpacker.feed(rpc.socket.recv(1 << 16))
            elapsed = time.perf_counter() - start
            try:
                unpacker.skip()
                break
            except msgpack.OutOfData:
                continue
        taken.append(elapsed)
    return 1e6 * statistics.median(taken)


def single_methods(rpc):
    rows = []
    for name, params in ONE_METHOD.items():
        # They take turns, since which threads share a core matters more than the request does.
        turns = [(round_trip_us(rpc, "hello", {}, 10), round_trip_us(rpc, "optimize_methods", params, 10))
                 for _ in range(300)]
        hello, one = map(statistics.median, zip(*turns))
        rows.append([name, hello, one, one / hello])
    print_table("One method, microseconds", ["Format", "hello", "optimize_methods", "Ratio"], rows)


def dex_batches(paths, folder):
    methods = []
    for path in paths:
        for dex in dex_files(path).values():
            (folder / "one.dex").write_bytes(dex)
            methods += [{"code": code} for code in code_items(folder / "one.dex")]
    return [{"methods": methods}]


def cil_batches(paths, folder):
    """One for each assembly, since tokens are its own."""
    found = map(json.loads, sdk(7).run(sdk(7).tool("Bodies.exe"), *paths).splitlines())
    return [{"methods": [{key: bytes.fromhex(blob) for key, blob in method.items() if blob}
                         for method in assembly["methods"]], "facts": {"calls": assembly["calls"]}}
            for assembly in found if assembly["methods"]]


def hexagon_batches(paths, folder):
    return [{"methods": [{"code": text.encode()} for path in paths
                         for text in documents(path.read_text()).values()]}]


def batches(rpc, folder):
    rows = []
    for name, cases, take_apart in (("dex", folding, dex_batches), ("cil", dotnet, cil_batches),
                                    ("hexagon", hexagon, hexagon_batches)):
        for size, job, _ in cases(folder):
            parts = take_apart(job.inputs, folder)
            count = sum(len(part["methods"]) for part in parts)
            whole = round_trip_us(rpc, "optimize", {"inputs": list(map(file_of, job.inputs)),
                                                    "options": job.options | {"no_cache": True}}, 9)
            batch = sum(round_trip_us(rpc, "optimize_methods", part | {"format": name}, 9) for part in parts)
            rows.append([name, size, f"{count:,}", *(f"{1000 * us / count:,.0f}" for us in (whole, batch)),
                         f"{batch / whole:.2f}"])
    print_table("Nanoseconds for each method",
                ["Format", "Input", "Methods", "As files", "As a batch", "Ratio"], rows)


def under_load(daemon, folder):
    app, done = multiplied_app(corpus() / "espresso/dex.zip", folder / "app.zip", 1), threading.Event()
    rows = [["Idle daemon", one_method_latencies(daemon, 2000)]]

    def keep_busy():
        while not done.is_set():
            winnow("optimize", app, "-o", folder / "out.zip", "--no-cache", "--server", daemon.address)

    builds = [threading.Thread(target=keep_busy) for _ in range(4)]
    for build in builds:
        build.start()
    try:
        wait_until(lambda: stats_of(daemon)["jobs_active"] > 2, "every worker is busy")
        rows.append(["While 4 clients send espresso", one_method_latencies(daemon, 2000)])
    finally:
        done.set()
        for build in builds:
            build.join()
    print_table("One method each millisecond, ms", ["Load", "p50", "p99", "Longest of 2,000"],
                [[name, *(f"{taken[at]:.2f}" for at in (999, 1979, -1))] for name, taken in rows])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Daemon("--workers",
                                                          2) as running, running.connect() as link:
        single_methods(link)
        batches(link, Path(scratch))
        under_load(running, Path(scratch))
