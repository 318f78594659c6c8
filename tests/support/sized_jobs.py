"""Each job at four sizes. A case is the size, the job, and what times its peer, cold and warm."""
import functools
import os
import re
import shutil
import zipfile
from pathlib import Path

from support.android import assemble_folder, compiled_apk, dex_files, entries_of, with_entries, write_zip
from support.corpus import bundle_of, corpus, library_of, peer_command, rule_options, warm_r8_ms
from support.dotnet_programs import feature_checks
from support.dotnet_sdk import EVENTS_OFF, sdk
from support.floor import timed
from support.hexagon import llc, module, one_add_with_uses
from support.hexagon_corpus import mir_files
from support.interfaces import Job
from support.product import TESTS, run
from support.service import multiplied_app

MANIFEST = """<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="sample.app"
    android:versionCode="1"><application/></manifest>"""


def time_once(*command):
    return [timed(run, *command)[1]]


def folding(folder):
    def stored(name, times=1):
        return multiplied_app(corpus() / name / "dex.zip", folder / f"{name}{times}.zip", times)

    for size, code in (("tiny", assemble_folder(TESTS / "sample")), ("usual", stored("apidemos")),
                       ("10 times", stored("apidemos", 10)), ("untuned", stored("uiautomator"))):
        yield size, Job([code], {"min_api": 28}), lambda: time_once(*peer_command(
            "D8", "--release", "--min-api", 28, "--output", folder / "peer.zip", code))


def tenfold_app(folder):
    """ApiDemos with nine more copies of its code, and rules for each."""
    apk, rules = corpus() / "apidemos/app.apk", rule_options("apidemos")[1::2]
    write_zip(folder / "ten.apk", entries_of(apk) | dex_files(multiplied_app(apk, folder / "ten.zip", 10)))
    (folder / "ten.pro").write_text("".join(
        re.sub(r" (androidx|com|io)\.", rf" \g<1>{copy}", rules[1].read_text()) for copy in range(9)))
    return folder / "ten.apk", [*rules, folder / "ten.pro"]


@functools.cache
def apps(folder):
    sample = {"classes.dex": assemble_folder(TESTS / "sample").read_bytes()}
    (folder / "tiny.pro").write_text("-dontobfuscate\n-dontwarn **\n-keep class sample.Main { *; }")
    return {"tiny": (with_entries(compiled_apk(MANIFEST), folder / "tiny.apk", sample),
                     [folder / "tiny.pro"]),
            "usual": (corpus() / "apidemos/app.apk", rule_options("apidemos")[1::2]),
            "10 times": tenfold_app(folder),
            "untuned": (corpus() / "uiautomator/app.apk", rule_options("uiautomator")[1::2])}


@functools.cache
def time_r8(folder, size):
    """It gets only the code, which is the same in an APK and a bundle."""
    apk, rules = apps(folder)[size]
    code = write_zip(folder / "code.zip", dex_files(apk), zipfile.ZIP_STORED)
    conf = [word for path in (*rules, TESTS / "corpus/keep/dontoptimize.pro") for word in ("--pg-conf", path)]
    arguments = ["--release", "--min-api", 28, "--lib", library_of("apidemos"), *conf, "--output",
                 folder / "peer.zip", code]
    return [*time_once(*peer_command("R8", *arguments)), warm_r8_ms(arguments)]


def shaking(folder, as_bundle=False):
    for size, (apk, rules) in apps(folder).items():
        package = bundle_of(apk, folder / f"{size}.aab") if as_bundle else apk
        yield size, Job([package], {"min_api": 28, "trust_lib": True, "full_mode": True}, rules,
                        [library_of("apidemos")]), lambda: time_r8(folder, size)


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
            lambda: time_once(*tools.illink_optimizer_command("", EVENTS_OFF, folder=folder / size))


def hexagon(folder):
    (folder / "tiny.mir").write_text(module({"f": one_add_with_uses(4)}))
    tenfold = [Path(shutil.copy(mir, folder / f"{copy}{mir.name}"))
               for copy in range(10) for mir in mir_files("zlib")]
    for size, files in (("tiny", [folder / "tiny.mir"]), ("usual", mir_files("zlib")), ("10 times", tenfold),
                        ("untuned", mir_files("lua", "-Os"))):
        yield size, Job(files), lambda: [
            sum(timed(llc, "-run-pass=amode-opt", mir, "-o", os.devnull)[1] for mir in files)]


JOBS = {"Fold dex": folding, "Shake an APK": shaking,
        "Shake a bundle": functools.partial(shaking, as_bundle=True), "Fold .NET": dotnet,
        "Fold Hexagon": hexagon}
