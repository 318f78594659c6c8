"""Zips and APKs: what is copied, what goes stale, and what is refused."""
import re
import struct
import zipfile

import pytest

from support.android import (assemble_folder, check_structure, compiled_apk, dex_files, sign, with_entries,
                             write_zip)
from support.product import TESTS, optimize, run, winnow

MANIFEST = """<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="sample.app">
  <uses-sdk android:minSdkVersion="26"/><application/></manifest>"""


@pytest.fixture(scope="module")
def dex():
    return assemble_folder(TESTS / "sample").read_bytes()


def raw_entries(path):
    data = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
        starts = {i: i.header_offset + 30 + sum(struct.unpack_from("<HH", data, i.header_offset + 26))
                  for i in archive.infolist()}
        return {i.filename: (i.compress_type, data[at:at + i.compress_size]) for i, at in starts.items()}


def test_an_apk_keeps_all_but_what_went_stale(dex, tmp_path):
    apk = with_entries(compiled_apk(MANIFEST), tmp_path / "in.apk", {
        "classes.dex": dex, "assets/plugin.dex": dex, "lib/x86/libx.so": b"ELF" * 99,
        "assets/é.txt": "x" * 999,
        "META-INF/services/a.B": "a.C\n"})
    sign(apk)
    assert optimize(apk, tmp_path / "same.apk", "--passes", "none")["diagnostics"] == []
    run("apksigner", "verify", tmp_path / "same.apk")

    output = tmp_path / "out.apk"
    assert "dropped the signature" in winnow("optimize", apk, "-o", output).stderr
    before, after = raw_entries(apk), raw_entries(output)
    assert all(re.fullmatch(r"META-INF/\w+\.(SF|RSA|MF)", name) for name in set(before) - set(after))
    assert [name for name in after if after[name] != before[name]] == ["classes.dex"]
    assert dex_files(output)["assets/plugin.dex"] == dex
    check_structure(output)
    run("zipalign", "-c", "-p", 4, output)
    sign(output)


def test_the_api_level_comes_from_the_manifest_unless_given(dex, tmp_path):
    apk = with_entries(compiled_apk(MANIFEST), tmp_path / "in.apk", {"classes.dex": dex})
    folds = [optimize(apk, tmp_path / "out.apk", *options)["counters"]["branches_folded"]
             for options in ([], ["--min-api", 5])]
    assert folds == [3, 2]
    assert "minimum API level: 26" in winnow("inspect", apk).stdout


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_dex_stays_stored_or_deflated(dex, tmp_path, method):
    optimize(write_zip(tmp_path / "in.jar", {"any.dex": dex}, method), tmp_path / "out.jar")
    assert raw_entries(tmp_path / "out.jar")["any.dex"][0] == method
    assert len(dex_files(tmp_path / "out.jar")["any.dex"]) < len(dex)


def test_more_entries_than_a_plain_zip_can_count(dex, tmp_path):
    entries = {"classes.dex": dex, **{f"r/{n}": b"" for n in range(66000)}}
    optimize(write_zip(tmp_path / "in.zip", entries, zipfile.ZIP_STORED), tmp_path / "out.zip")
    assert zipfile.ZipFile(tmp_path / "out.zip").namelist() == list(entries)


def in_both_headers(data, local_offset, value):
    """Changes one field of the only entry."""
    for at in (local_offset, data.index(b"PK\1\2") + local_offset + 2):
        data = data[:at] + value + data[at + len(value):]
    return data


@pytest.mark.parametrize("damage, cause", [
    (lambda data: data[:-30], "truncated or damaged"),
    (lambda data: in_both_headers(data, 14, b"1234"), "entry classes.dex is damaged: its CRC is wrong"),
    (lambda data: in_both_headers(data, 22, b"\0\0\0\x70"), "declares 1792 MiB, past the limit"),
    (lambda data: in_both_headers(data, 22, b"\xff" * 4), "its size in a zip64 field"),
    (lambda data: in_both_headers(data, 22, b"\x10\0\0\0"), "does not give its declared size"),
    (lambda data: in_both_headers(data, 18, b"\0\0\1\0"), "runs past the end"),
    (lambda data: in_both_headers(data, 6, b"\1"), "encrypted"),
    (lambda data: data.replace(b"classes.dex", b"Maine.class"), "class files, not dex"),
    (lambda data: data.replace(b"classes.dex", b"classes.txt"), "no dex file"),
])
def test_bad_archives(dex, tmp_path, damage, cause):
    path = write_zip(tmp_path / "in.zip", {"classes.dex": dex})
    path.write_bytes(damage(path.read_bytes()))
    assert re.fullmatch(f"in.zip: error: .*{cause}.*\n",
                        winnow("optimize", "in.zip", "-o", "out.zip", cwd=tmp_path, status=1).stderr)


def test_repeated_and_overlapping_entries(dex, tmp_path):
    path = write_zip(tmp_path / "in.zip", {"classes.dex": dex, "a.txt": "1", "b.txt": "1"})
    data = path.read_bytes()
    path.write_bytes(data.replace(b"b.txt", b"a.txt"))
    assert "entry a.txt appears twice" in winnow("optimize", path, "-o", tmp_path / "x", status=1).stderr
    first, second = data.rindex(b"a.txt") - 4, data.rindex(b"b.txt") - 4
    path.write_bytes(data[:second] + data[first:first + 4] + data[second + 4:])
    assert "a.txt and b.txt overlap" in winnow("optimize", path, "-o", tmp_path / "x", status=1).stderr
