"""Each job through each interface, at each size, beside its floor and its peer. PEERS=no skips those."""
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from matplotlib import pyplot

from support.floor import floor_ms, timed
from support.interfaces import Interfaces
from support.product import ROOT
from support.sized_jobs import JOBS
from support.timing import print_table

RUNS = 5
INTERFACES = {"Command": Interfaces.local, "In process": Interfaces.in_process, "Bazel": Interfaces.bazel,
              "RPC": Interfaces.raw_rpc, "TLS": Interfaces.tls, "Unchanged": Interfaces.unchanged}


def measure(interfaces, job, output):
    """Median milliseconds by interface. The first round warms the caches, and compares the outputs."""
    taken, results = {name: [] for name in INTERFACES}, []
    for turn in range(RUNS + 1):
        for name, call in INTERFACES.items():
            shutil.rmtree(output, ignore_errors=True)
            output.mkdir()
            taken[name].append(timed(call, interfaces, job, output)[1])
            if not turn:
                results.append({path.name: hash(path.read_bytes()) for path in output.iterdir()})
    assert results[0] and all(result == results[0] for result in results)
    return [statistics.median(samples[1:]) for samples in taken.values()]


def plot(rows, path):
    figure, axes = pyplot.subplots(figsize=(8, 6.5), layout="constrained")
    places = [f"{row[0]}, {row[1]}" for row in rows]
    axes.hlines(places, [min(row[4:9]) for row in rows], [max(row[4:9]) for row in rows], "#9ec5e8", lw=7,
                label="winnow, all interfaces")
    for label, column, marker, colour in (("Floor", 3, "|", "black"), ("winnow, command", 4, "o", "#1565a8"),
                                          ("Peer: D8, R8, ILLink or llc", 10, "s", "#c8641e")):
        axes.plot([row[column] for row in rows], places, marker, color=colour, label=label)
    axes.set(xscale="log", xlabel="Milliseconds, from call to output file")
    axes.invert_yaxis()
    axes.grid(axis="x", color="#dddddd")
    figure.legend(loc="upper center", ncol=4, frameon=False, fontsize=8.5)
    axes.set_title(" ")
    figure.savefig(path, dpi=100)


def main():
    rows, with_peers = [], os.environ.get("PEERS") != "no"
    with tempfile.TemporaryDirectory() as scratch, Interfaces(scratch) as interfaces:
        output = Path(scratch, "out")
        for title, cases in JOBS.items():
            for size, job, time_peer in cases(Path(scratch)):
                ours = measure(interfaces, job, output)
                floor = floor_ms(job.inputs, list(output.iterdir()))
                cold, *warm = time_peer() if with_peers else [float("nan")]
                megabytes = sum(path.stat().st_size for path in job.inputs) / 1e6
                rows.append([title, size, megabytes, floor, *ours, cold, cold / ours[0],
                             *([warm[0], warm[0] / ours[0]] if warm else ["", ""])])
    print_table("Milliseconds", ["Job", "Input", "MB", "Floor", *INTERFACES, "Peer", "Times faster",
                                 "Warm R8", "Times faster"], rows)
    plot(rows, ROOT / "build/benchmarks.png")
    print("\nThe plot is in build/benchmarks.png")


if __name__ == "__main__":
    main()
