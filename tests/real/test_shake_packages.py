"""Real APKs and bundles, judged by Android's own tools."""
import re
import zlib

import pytest

from support.android import check_on_art, dex_files, entries_of, sections, sign, with_entries
from support.corpus import (APPS, SIGNATURE, bundle_of, bundletool, corpus, library_of, peer_command,
                            run_on_art)
from support.product import TESTS, optimize, run
from support.shaking import definitions, messages, names_in, shake

NO_COMPONENTS = "-dontwarn **\n"
PROFILE = "assets/dexopt/baseline.prof"


def shake_app(folder, name, source=None, *options, output="out.apk"):
    return shake(folder, source or corpus() / name / "app.apk", NO_COMPONENTS, "--lib", library_of(name),
                 "--trust-lib", *options, output=output)


def words_in_xml(apk):
    """The manifest's package, and every tag and string that aapt2 shows in the APK's XML."""
    files = [name for name in entries_of(apk)
             if re.fullmatch(r"AndroidManifest.xml|res/(layout|menu|xml|navigation).*\.xml", name)]
    text = run("aapt2", "dump", "xmltree", apk, *(word for name in files for word in ("--file", name))).stdout
    return re.search(r'package="(.*?)"', text)[1], {*re.findall(r"E: (\S+)", text),
                                                    *re.findall(r'="(.*?)"', text)}


@pytest.mark.parametrize("name", APPS)
def test_an_apk_stays_installable(tmp_path, name):
    before, after = corpus() / name / "app.apk", tmp_path / "out.apk"
    optimize(before, after, "--passes", "none")
    assert after.stat().st_size <= before.stat().st_size
    shake_app(tmp_path, name)
    assert after.stat().st_size < before.stat().st_size

    old, new = entries_of(before), entries_of(after)
    changed = {entry for entry in old | new if old.get(entry) != new.get(entry)}
    assert not [entry for entry in changed
                if not re.fullmatch(rf"classes\d*\.dex|{SIGNATURE}|META-INF/services/.*", entry)]

    package, words = words_in_xml(before)
    (classes, methods, _), (kept_classes, kept_methods, _) = definitions(before), definitions(after)
    named = {f"L{full.replace('.', '/')};" for word in words
             for full in (word, package + word, f"{package}.{word}")} & classes
    assert len(named) > 3 and named <= kept_classes
    assert {method for method in methods if method.partition("<init>")[0] in named} <= kept_methods

    check_on_art(before, after, library_of(name))
    run("zipalign", "-c", "-p", 4, after)
    assert run("aapt2", "dump", "badging", after).stdout == run("aapt2", "dump", "badging", before).stdout
    sign(after)


def test_a_bundle_still_builds(tmp_path):
    bundle_of(corpus() / "apidemos/app.apk", tmp_path / "in.aab")
    (tmp_path / "rules.pro").write_text(NO_COMPONENTS)
    optimize(tmp_path / "in.aab", tmp_path / "out.aab", "--pg-conf", tmp_path / "rules.pro",
             "--lib", library_of("apidemos"), "--trust-lib")
    bundletool("validate", "--bundle=out.aab", cwd=tmp_path)
    bundletool("build-apks", "--bundle=out.aab", "--output=out.apks", "--mode=universal",
               "--aapt2=/usr/bin/aapt2", cwd=tmp_path)
    (tmp_path / "universal.apk").write_bytes(entries_of(tmp_path / "out.apks")["universal.apk"])
    assert names_in(tmp_path / "universal.apk") == shake_app(tmp_path, "apidemos")["kept"]


def profile_tool(folder, *arguments):
    if not (folder / "tool.zip").exists():
        run("javac", "-d", folder / "tool", TESTS / "programs/ProfileTool.java")
        run(*peer_command("D8", "--min-api", 26, "--output", folder / "tool.zip",
                          *folder.glob("tool/**/*.class")))
    return run_on_art([folder / "tool.zip", corpus() / "espresso/dex.zip"],
                      "androidx.profileinstaller.ProfileTool", *arguments).stdout


def named_profile(folder, apk, with_metadata):
    """(descriptor, flags) for what the APK's profile lists. Only a file's own classes count, as in ART."""
    (folder / "read.prof").write_bytes(entries_of(apk)[PROFILE])
    (folder / "read.profm").write_bytes(entries_of(apk)[PROFILE + "m"] if with_metadata else b"")
    files = dex_files(apk)
    ids = {(kind, name): run("baksmali", "list", listing, f"{apk}/{name}").stdout.splitlines()
           for name in files for kind, listing in (("class", "types"), ("method", "methods"))}
    defined = {name: run("baksmali", "list", "classes", f"{apk}/{name}").stdout.split() for name in files}
    found = set()
    printed = profile_tool(folder, "read", folder / "read.prof", folder / "read.profm")
    for kind, name, number, flags in map(str.split, printed.splitlines()):
        if kind == "crc":
            assert int(number) == zlib.crc32(files[name])
        elif kind == "definition":
            found.add((defined[name][int(number)], "in the metadata"))
        elif ids[kind, name][int(number)].partition("->")[0] in defined[name]:
            found.add((ids[kind, name][int(number)].replace("->", ""), flags))
    return found


def test_a_profile_names_the_same_survivors(tmp_path):
    apk = corpus() / "settings/app.apk"
    profile_tool(tmp_path, "write", tmp_path / "in.prof", *(
        word for name, dex in dex_files(apk).items()
        for word in (name, zlib.crc32(dex), sections(dex)[2][0], sections(dex)[5][0])))
    before = with_entries(apk, tmp_path / "in.apk", {PROFILE: (tmp_path / "in.prof").read_bytes(),
                                                     PROFILE + "m": b"prm\x00002\x00"})
    shake_app(tmp_path, "settings", before)
    classes, methods, _ = definitions(tmp_path / "out.apk")
    expected = {entry for entry in named_profile(tmp_path, before, False)
                if entry[0] in classes or entry[0] in methods}
    expected |= {(name, "in the metadata") for name, _ in expected if name in classes}
    assert len(expected) > 500 and named_profile(tmp_path, tmp_path / "out.apk", True) == expected

    future = with_entries(apk, tmp_path / "in.apk", {PROFILE: b"pro\x00099\x00" + bytes(20)})
    assert "its version is unknown" in messages(shake_app(tmp_path, "settings", future))
    assert PROFILE not in entries_of(tmp_path / "out.apk")
