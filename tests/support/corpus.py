"""The real apps and programs, their peers, and ART to run programs on."""
import fcntl
import functools
import re
import shutil
import sys
import tempfile
from pathlib import Path

from support.android import entries_of, write_zip
from support.product import TESTS, cached, run

APPS = ["settings", "apidemos", "espresso"]
UNTUNED_APP = "uiautomator"  # nothing was tuned on it
WORKLOADS = {
    "rhino": "org.mozilla.javascript.tools.shell.Main -version 200 -opt -1 rhino.js",
    "jflex": "jflex.Main -q -d . L.flex",
    "antlr4": "org.antlr.v4.Tool -visitor -Xexact-output-dir -o . E.g4",
}
PROGRAMS = list(WORKLOADS)
SIGNATURE = r"META-INF/[^/]*\.(SF|RSA|DSA|EC|MF)"


@functools.cache
def corpus():
    with open(TESTS / "corpus/prepare") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return Path(run(sys.executable, TESTS / "corpus/prepare").stdout.splitlines()[-1])


def library_of(name):
    return corpus() / ("rt.jar" if name in PROGRAMS else "android.jar")


def peer_command(tool, *arguments):
    return ["java", "-cp", corpus() / "r8.jar", f"com.android.tools.r8.{tool}", *arguments]


def rule_options(name):
    keep = TESTS / "corpus/keep"
    return ["--pg-conf", keep / "common.pro", "--pg-conf", keep / f"{name}.pro"]


def min_api_of(name):
    """This R8 refuses the VarHandle calls of one app below 28."""
    return ["--min-api", 28 if name == UNTUNED_APP else 26]


def shake_options(name, mode):
    return [*min_api_of(name), "--lib", library_of(name), "--trust-lib", *rule_options(name),
            *["--full-mode"] * (mode == "full")]


def r8_arguments(name, mode, code, output):
    """R8 doing what winnow does: shrinking, without optimizing or renaming."""
    return ["--release", *min_api_of(name), "--lib", library_of(name), *rule_options(name),
            "--pg-conf", TESTS / "corpus/keep/dontoptimize.pro", *["--pg-compat"] * (mode == "compat"),
            "--output", output, code]


def shrunk_by_r8(name, mode):
    rules = [path.read_text() for path in rule_options(name)[1::2]]
    return cached(("R8", name, mode, rules), lambda folder: run(*peer_command(
        "R8", *r8_arguments(name, mode, corpus() / name / "dex.zip", folder / "out.zip")))) / "out.zip"


def warm_r8_ms(arguments):
    printed = run("java", "-cp", corpus() / "r8.jar", TESTS / "bench/WarmR8.java", *arguments).stdout
    return min(float(line.split()[1]) for line in printed.splitlines() if line.startswith("ms "))


def bundletool(*arguments, **options):
    """Its jar is also where R8 comes from."""
    run("java", "-jar", corpus() / "r8.jar", *arguments, **options)


def bundle_of(apk, path):
    def place(name):
        return ("manifest/" if name == "AndroidManifest.xml" else "dex/"
                if re.match(r"classes\d*\.dex", name)
                else "" if re.match(r"res/|assets/|lib/|resources\.pb", name) else "root/") + name

    with tempfile.TemporaryDirectory() as scratch:
        run("aapt2", "convert", "--output-format", "proto", "-o", f"{scratch}/proto.apk", apk)
        module = {place(name): data for name, data in entries_of(f"{scratch}/proto.apk").items()
                  if not re.fullmatch(SIGNATURE, name)}
        bundletool("build-bundle", f"--modules={write_zip(Path(scratch, 'base.zip'), module)}",
                   f"--output={path}")
    return path


def run_on_art(class_path, *arguments, **options):
    done = run(sys.executable, TESTS / "oracles/art-run/art-run", "--d8", corpus() / "r8.jar",
               "-cp", ":".join(map(str, class_path)), *arguments, **options)
    done.stderr = re.sub(r"\Aart-run: building .*\n", "", done.stderr)  # only its first run says so
    return done


def run_workload(name, code):
    """All that the program prints and writes."""
    with tempfile.TemporaryDirectory() as scratch:
        # Some programs write their input's path into their output.
        folder = shutil.copytree(TESTS / "corpus/workloads", Path(scratch, "work"))
        done = run_on_art([code, corpus() / name / "res.jar"], *WORKLOADS[name].split(), cwd=folder)
        files = {path.name: path.read_text().replace(scratch, "") for path in folder.iterdir()}
        assert done.stdout or len(files) > len(WORKLOADS)
        return done.stdout, done.stderr, files
