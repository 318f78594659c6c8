"""Java and Kotlin programs print the same on ART after shaking."""
import zipfile

import pytest

from support.android import assemble, check_on_art, with_entries
from support.conda import install
from support.corpus import library_of, peer_command, run_on_art
from support.product import TESTS, cached, run
from support.random_dex import random_program
from support.shaking import DEBUG_MARKER, shake

SOURCES = TESTS / "programs/shaking"
MODES = [[], ["--full-mode"]]
KEEP_ENTRY = "-keep class Main, MainKt { public static void main(java.lang.String[]); }\n-dontwarn **\n"
JAVA_RULES = KEEP_ENTRY + """
-keepattributes Signature, InnerClasses, EnclosingMethod, RuntimeVisibleAnnotations
-keep,allowshrinking class Main$Tagged
"""


def dexed(folder, jars, *options):
    mode = [] if "--debug" in options else ["--release"]
    run(*peer_command("D8", *mode, "--lib", library_of("rhino"), "--output", folder / "dex.zip", *options,
                      *jars))


def java_program(*options):
    sources = sorted(SOURCES.rglob("*.java"))

    def build(folder):
        run("javac", "--release", 8, "-d", folder, *sources)
        dexed(folder, folder.rglob("*.class"), *options)
        with_entries(folder / "dex.zip", folder / "app.zip",
                     {"META-INF/services/Main$Service": "Main$Provider"})

    return cached(("java", [path.read_text() for path in sources], options), build) / "app.zip"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("form", [["--min-api", 21], ["--min-api", 26, "--debug"],
                                  ["--min-api", 26, "--no-desugaring"]])
def test_java(tmp_path, form, mode):
    before, after = java_program(*form), tmp_path / "out.zip"
    report = shake(tmp_path, before, JAVA_RULES, "--lib", library_of("rhino"), *form[:2], *mode, output=after)
    check_on_art(before, after)
    dead = {name for name in report["kept"] if "dead" in name.lower()}
    assert "Main$Speaker" in report["kept"] and not dead
    assert ("Main$BehindTypeTest" in report["kept"]) == (not mode)
    [call] = report["reflection_not_followed"]
    assert "reflection(" in call["method"] and "forName" in call["call"]
    # ART has no bootstrap method for lambdas, so that form can only be verified.
    if "--no-desugaring" not in form:
        expected = run_on_art([before], "Main").stdout
        assert expected.endswith("no receiver\n") and run_on_art([after], "Main").stdout == expected


@pytest.mark.parametrize("seed", [21, 22])
def test_random_methods_without_their_padding(tmp_path, seed):
    classes = [text.replace("const/4 v13, 5", "const/4 v13, 5\nnop") for text in random_program(seed, 1000)]
    sizes = []
    for marker in ([], [DEBUG_MARKER]):
        before, after = assemble(*classes, *marker, api=24), tmp_path / "out.dex"
        shake(tmp_path, before, KEEP_ENTRY, "--min-api", 24)
        sizes.append(after.stat().st_size)
    assert sizes[1] < 0.9 * sizes[0]
    check_on_art(before, after)
    expected = run_on_art([before], "Main").stdout.splitlines()
    assert len(set(expected)) > 500 and run_on_art([after], "Main").stdout.splitlines() == expected


@pytest.fixture(scope="module", params=[[], ["--debug"]])
def kotlin(request):
    home = install("kotlin", "2.3.20", "--no-deps") / "libexec/kotlin"
    jars = [home / f"lib/{name}.jar"
            for name in ("kotlin-stdlib", "kotlin-reflect", "kotlinx-coroutines-core-jvm")]

    def build(folder):
        run(home / "bin/kotlinc", SOURCES / "Main.kt", "-cp", jars[2], "-d", folder / "main.jar")
        dexed(folder, [folder / "main.jar", *jars], "--min-api", 26, *request.param)
        resources = {name: archive.read(name) for archive in map(zipfile.ZipFile, jars)
                     for name in archive.namelist()
                     if name.endswith(".kotlin_builtins") or "/services/" in name and name[-1] != "/"}
        with_entries(folder / "dex.zip", folder / "app.zip", resources)

    return cached(("kotlin", (SOURCES / "Main.kt").read_text(), request.param), build) / "app.zip", jars


@pytest.mark.parametrize("mode", MODES)
def test_kotlin_with_its_libraries_own_rules(kotlin, tmp_path, mode):
    (before, jars), after = kotlin, tmp_path / "out.zip"
    report = shake(tmp_path, before, KEEP_ENTRY, "--lib", library_of("rhino"), "--min-api", 26, *mode,
                   *(word for jar in jars[1:] for word in ("--pg-conf", jar)), output=after)
    assert "Unused" not in report["kept"] and after.stat().st_size < before.stat().st_size * 0.75
    check_on_art(before, after)
    expected = run_on_art([before], "MainKt").stdout
    assert expected.count("\n") == 7 and run_on_art([after], "MainKt").stdout == expected
