"""Dex and APKs, from command to output file, beside D8, R8 and ProGuard. TABLES picks some."""
import os
import statistics
import tempfile
import zipfile
from pathlib import Path

from support.android import assemble_folder, dex_files, write_zip
from support.corpus import (APPS, PROGRAMS, corpus, library_of, peer_command, r8_arguments, rule_options,
                            shake_options, warm_r8_ms)
from support.floor import floor_ms
from support.product import BIN, TESTS, Daemon
from support.timing import median_runs, print_table, time_command

RUNS = 15


def command(daemon, *arguments):
    return [BIN / "winnow", *arguments, "--no-cache",
            *(["--server", daemon.address] if daemon else ["--in-process"])]


def milliseconds(commands):
    return {name: taken[0] for name, taken in median_runs(commands, RUNS).items()}


def at_each_worker_count(*arguments):
    """The time with two workers; then that in process, the gain from the second, the serial share, MiB."""
    with Daemon("--workers", 1) as one, Daemon("--workers", 2) as two:
        ms = milliseconds({"one": command(one, *arguments), "two": command(two, *arguments),
                           "alone": command(None, *arguments)})
        gain = ms["one"] / ms["two"]
        return ms["two"], [ms["alone"], f"{gain:.2f}", f"{2 / gain - 1:.0%}", two.memory_kib() / 1024]


def fold_rows(name, stored, out):
    d8, d8_memory = time_command(peer_command("D8", "--release", "--min-api", 26, "--output", out, stored))
    ms, rest = at_each_worker_count("optimize", stored, "-o", out, "--min-api", 26)
    yield [name, d8, ms, d8 / ms, floor_ms([stored], [out]), *rest, d8_memory]


def print_overhead(out):
    with Daemon() as daemon:
        ms = milliseconds({"/bin/true": ["/bin/true"],
                           "winnow": command(daemon, "optimize", assemble_folder(TESTS / "sample"), "-o",
                                             out)})
    print_table("the sample app, through a daemon", ["Command", "ms"], ms.items())


def shake_rows(name, stored, out):
    """R8 is timed on the deflated form, and always deflates its output."""
    deflated = corpus() / name / "dex.zip"
    arguments = r8_arguments(name, "full", deflated, out)
    cold, r8_memory = time_command(peer_command("R8", *arguments))
    warm = warm_r8_ms(arguments)
    for form, code in (("deflated", deflated), ("stored", stored)):
        ms, rest = at_each_worker_count("optimize", code, "-o", out, *shake_options(name, "full"))
        yield [f"{name}, {form}", cold, warm, ms, cold / ms, warm / ms, floor_ms([code], [out]), *rest,
               r8_memory]


def program_rows(name, stored, out):
    """ProGuard reads only class files, so it gets those that the dex was made from."""
    rules = [f"@{path}" for path in (*rule_options(name)[1::2], TESTS / "corpus/keep/dontoptimize.pro")]
    # Rhino overflows the stack that Debian's launcher gives it.
    proguard, _ = time_command([
        "java", "-Xss64m", "-jar", "/usr/share/java/proguard.jar", *rules, "-dontpreverify", "-libraryjars",
        library_of(name), "-injars", corpus() / name / "in.jar", "-outjars", out.with_name(f"{name}.jar")])
    with Daemon() as daemon:
        ms = milliseconds({"": command(daemon, "optimize", corpus() / name / "dex.zip", "-o", out,
                                       *shake_options(name, "compat"))})[""]
    yield [name, proguard, ms, proguard / ms]


def package_rows(name, stored, out):
    apk = corpus() / name / "app.apk"
    with zipfile.ZipFile(apk) as archive:
        alone = write_zip(out.with_name("alone.zip"), dex_files(apk),
                          archive.getinfo("classes.dex").compress_type)
    options = shake_options(name, "compat")
    with Daemon() as daemon:
        ms = milliseconds({
            "dex": command(daemon, "optimize", alone, "-o", out, *options),
            "apk": command(daemon, "optimize", apk, "-o", out, *options),
            "why": command(daemon, "why", "androidx.core.app.CoreComponentFactory", apk, *options),
            "html": command(daemon, "optimize", apk, "-o", out, "--html", out.with_suffix(".html"),
                            *options)})
    floor = floor_ms([apk], [out])
    yield [name, ms["apk"], floor, ms["apk"] / floor,
           *(f"{ms[a] / ms[b]:.2f}" for a, b in (("apk", "dex"), ("why", "apk"), ("html", "apk")))]


WORKERS = ["In process", "2 workers / 1", "Serial", "MiB"]
TABLES = {
    "fold": (fold_rows, APPS, ["App", "D8", "winnow", "Times faster", "Floor", *WORKERS, "D8's MiB"]),
    "shake": (shake_rows, APPS, ["App", "Cold R8", "Warm R8", "winnow", "Times faster, cold", "Warm", "Floor",
                                 *WORKERS, "R8's MiB"]),
    "package": (package_rows, APPS,
                ["App", "APK", "Floor", "APK / floor", "APK / dex", "why / APK", "--html / APK"]),
    "programs": (program_rows, PROGRAMS, ["Program", "ProGuard", "winnow", "Times faster"]),
}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        stored = {name: write_zip(Path(scratch, f"{name}.zip"), dex_files(corpus() / name / "dex.zip"),
                                  zipfile.ZIP_STORED) for name in APPS}
        print_overhead(Path(scratch, "out.dex"))
        for title in os.environ.get("TABLES", ",".join(TABLES)).split(","):
            measure, names, header = TABLES[title]
            rows = [row for name in names
                    for row in measure(name, stored.get(name), Path(scratch, "out.zip"))]
            print_table(f"{title}, ms", header, rows)
            for first, form in enumerate(["deflated", "stored"] * (title == "shake")):
                cold, warm = (statistics.geometric_mean(row[at] for row in rows[first::2]) for at in (4, 5))
                print(f"Geometric means, {form}: {cold:.0f} cold, {warm:.0f} warm")


if __name__ == "__main__":
    main()
