"""Each job through each interface, at each size, beside its floor and its peer. PEERS=no skips those."""
import os
import re
import shutil
import statistics
import tempfile
import zipfile
from pathlib import Path

from matplotlib import pyplot

from support.android import assemble_folder, compiled_apk, dex_files, with_entries, write_zip
from support.corpus import corpus, library_of, peer_command, rule_options
from support.dotnet_programs import feature_checks
from support.dotnet_sdk import EVENTS_OFF, sdk
from support.floor import floor_ms, timed
from support.hexagon import llc, module, one_add_with_uses
from support.hexagon_corpus import mir_files
from support.interfaces import Interfaces, Job
from support.product import ROOT, TESTS, run
from support.service import multiplied_app
from support.timing import print_table

RUNS = 5
INTERFACES = {"Command": Interfaces.local, "In process": Interfaces.in_process, "Bazel": Interfaces.bazel,
              "RPC": Interfaces.raw_rpc, "TLS": Interfaces.tls, "Unchanged": Interfaces.unchanged}
MANIFEST = '<manifest package="sample.app"><application/></manifest>'


def folding(folder):
    def stored(name, times=1):
        return multiplied_app(corpus() / name / "dex.zip", folder / f"{name}{times}.zip", times)

    for size, code in (("tiny", assemble_folder(TESTS / "sample")), ("usual", stored("apidemos")),
                       ("10 times", stored("apidemos", 10)), ("untuned", stored("uiautomator"))):
        yield size, Job([code], {"min_api": 28}), lambda: run(*peer_command(
            "D8", "--release", "--min-api", 28, "--output", folder / "peer.zip", code))


def tenfold_app(folder):
    """ApiDemos with nine more copies of its code, and rules for each."""
    apk, rules = corpus() / "apidemos/app.apk", rule_options("apidemos")[1::2]
    with zipfile.ZipFile(apk) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    write_zip(folder / "ten.apk", entries | dex_files(multiplied_app(apk, folder / "ten.zip", 10)))
    (folder / "ten.pro").write_text("".join(
        re.sub(r" (androidx|com|io)\.", rf" \g<1>{copy}", rules[1].read_text()) for copy in range(9)))
    return folder / "ten.apk", [*rules, folder / "ten.pro"]


def shaking(folder):
    sample = {"classes.dex": assemble_folder(TESTS / "sample").read_bytes()}
    (folder / "tiny.pro").write_text("-dontobfuscate\n-dontwarn **\n-keep class sample.Main { *; }")
    apps = {"tiny": (with_entries(compiled_apk(MANIFEST), folder / "tiny.apk", sample),
                     [folder / "tiny.pro"]),
            "usual": (corpus() / "apidemos/app.apk", rule_options("apidemos")[1::2]),
            "10 times": tenfold_app(folder),
            "untuned": (corpus() / "uiautomator/app.apk", rule_options("uiautomator")[1::2])}
    library = library_of("apidemos")
    for size, (apk, rules) in apps.items():
        code = write_zip(folder / "code.zip", dex_files(apk), zipfile.ZIP_STORED)
        conf = [word for path in (*rules, TESTS / "corpus/keep/dontoptimize.pro")
                for word in ("--pg-conf", path)]
        yield size, Job([apk], {"min_api": 28, "trust_lib": True, "full_mode": True}, rules, [library]), \
            lambda: run(*peer_command("R8", "--release", "--min-api", 28, "--lib", library, *conf, "--output",
                                      folder / "peer.zip", code))


def dotnet(folder):
    tools = sdk(7)
    (folder / "tiny.cs").write_text(feature_checks(50))
    sets = {"tiny": [tools.compile(folder / "tiny.dll", "-O", folder / "tiny.cs")],
            "usual": [tools.framework / "System.Private.Xml.dll"],
            "10 times": sorted(tools.framework.glob("*.dll")),
            "untuned": sorted((tools.roslyn.parent.parent / "FSharp").glob("FSharp.C*.dll"))}
    for size, assemblies in sets.items():
        (folder / size).mkdir()
        copies = [Path(shutil.copy(path, folder / size)) for path in assemblies]
        yield size, Job(copies, {"strip_r2r": True, "feature": EVENTS_OFF}), \
            lambda: run(*tools.illink_optimizer_command("", EVENTS_OFF, folder=folder / size))


def hexagon(folder):
    (folder / "tiny.mir").write_text(module({"f": one_add_with_uses(4)}))
    tenfold = [Path(shutil.copy(mir, folder / f"{copy}{mir.name}"))
               for copy in range(10) for mir in mir_files("zlib")]
    for size, files in (("tiny", [folder / "tiny.mir"]), ("usual", mir_files("zlib")), ("10 times", tenfold),
                        ("untuned", mir_files("lua", "-Os"))):
        yield size, Job(files), lambda: [llc("-run-pass=amode-opt", mir, "-o", os.devnull) for mir in files]


JOBS = {"Fold dex": ("D8", folding), "Shake an APK": ("R8", shaking), "Fold .NET": ("ILLink", dotnet),
        "Fold Hexagon": ("llc", hexagon)}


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
    figure, axes = pyplot.subplots(figsize=(8, 5.5), layout="constrained")
    places = [f"{row[0]}, {row[1]}" for row in rows]
    axes.hlines(places, [min(row[4:9]) for row in rows], [max(row[4:9]) for row in rows], "#9ec5e8", lw=7,
                label="winnow, all interfaces")
    for label, column, marker, colour in (("Floor", 3, "|", "black"), ("winnow, command", 4, "o", "#1565a8"),
                                          ("Peer: D8, R8, ILLink or llc", 11, "s", "#c8641e")):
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
        for title, (peer, cases) in JOBS.items():
            for size, job, run_peer in cases(Path(scratch)):
                ours = measure(interfaces, job, output)
                floor = floor_ms(job.inputs, list(output.iterdir()))
                theirs = timed(run_peer)[1] if with_peers else float("nan")
                megabytes = sum(path.stat().st_size for path in job.inputs) / 1e6
                rows.append([title, size, megabytes, floor, *ours, peer, theirs, theirs / ours[0]])
    print_table("Milliseconds",
                ["Job", "Input", "MB", "Floor", *INTERFACES, "Peer", "Its time", "Times faster"],
                rows)
    plot(rows, ROOT / "build/benchmarks.png")
    print("\nThe plot is in build/benchmarks.png")


if __name__ == "__main__":
    main()
