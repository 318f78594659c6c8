"""Makes dex with smali, and judges it with tools that are not ours."""
import hashlib
import re
import struct
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

from support.product import TESTS, cached, run

FRAMEWORK_RESOURCES = "/usr/share/android-framework-res/framework-res.apk"


def assemble(*classes, api=26):
    """The path of a dex file made from smali texts, one class each."""
    def build(folder):
        (folder / "src").mkdir()
        for number, text in enumerate(classes):
            (folder / f"src/{number}.smali").write_text(text)
        done = run("smali", "assemble", "--api", api, "-j", 1, "-o", folder / "classes.dex", folder / "src")
        assert (folder / "classes.dex").exists(), done.stderr

    return cached(("smali", classes, api), build) / "classes.dex"


def assemble_folder(folder, api=26):
    return assemble(*(path.read_text() for path in sorted(Path(folder).glob("*.smali"))), api=api)


def class_text(name, *members, extends="Ljava/lang/Object;", access="public"):
    return "\n".join([f".class {access} {name}", f".super {extends}", *members])


def method_text(signature, body, registers=8, access="public static"):
    """`body` has one instruction per line, or per ' | '."""
    lines = body.replace(" | ", "\n")
    return f".method {access} {signature}\n.registers {registers}\n{lines}\n.end method"


def disassemble(dex, *options):
    """Each class's smali text without blank lines, by file name."""
    with tempfile.TemporaryDirectory() as scratch:
        done = run("baksmali", "disassemble", "--sequential-labels", "-o", scratch, *options, dex)
        assert not done.stderr, done.stderr
        return {str(path.relative_to(scratch).with_suffix("")): re.sub(r"\n\s*\n", "\n", path.read_text())
                for path in Path(scratch).rglob("*.smali")}


def methods_of(text):
    """The instructions and labels of each method in a smali class, by name."""
    found = re.findall(r"^\.method [^(]*?(\S+)\(.*?\n(.*?)^\.end method", text, re.M | re.S)
    return {name: [line.strip() for line in body.splitlines() if ".registers" not in line]
            for name, body in found}


def entries_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def dex_files(path):
    """The contents of a dex file, or of those in an archive, by name."""
    if not zipfile.is_zipfile(path):
        return {Path(path).name: Path(path).read_bytes()}
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.endswith(".dex")}


def resealed(dex):
    """The bytes with a right signature and checksum."""
    signed = hashlib.sha1(dex[32:]).digest() + bytes(dex[32:])
    return bytes(dex[:8]) + struct.pack("<I", zlib.adler32(signed)) + signed


def sections(dex):
    """(count, offset) by map type."""
    start = struct.unpack_from("<I", dex, 0x34)[0] + 4
    entries = dex[start:start + 12 * struct.unpack_from("<I", dex, start - 4)[0]]
    return {kind: (count, offset) for kind, count, offset in struct.iter_unpack("<III", entries)}


def check_structure(path):
    for dex in dex_files(path).values():
        assert dex == resealed(dex)
    assert "Checksum verified" in run("dexdump", "-c", path).stdout


def check_on_art(before, after, *libs):
    """dexdump accepts the output, and ART's verifier finds nothing in it that is new."""
    check_structure(after)
    options = [word for lib in libs for word in ("--lib", lib)]
    run(sys.executable, TESTS / "oracles/art-verify/art-verify", *options, "--before", before, after)


def assert_verifies(dex):
    """A test's own input must be valid, or comparing with it proves nothing."""
    run(sys.executable, TESTS / "oracles/art-verify/art-verify", dex)


def write_zip(path, entries, method=zipfile.ZIP_DEFLATED):
    """With fixed timestamps, as Android's tools write them."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in entries.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return path


def compiled_apk(manifest, resources=()):
    """An APK without code, from a manifest and (path under res/, text) pairs."""
    def build(folder):
        (folder / "AndroidManifest.xml").write_text(manifest)
        (folder / "res").mkdir()
        for name, text in resources:
            (folder / "res" / name).parent.mkdir(exist_ok=True)
            (folder / "res" / name).write_text(text)
        run("aapt2", "compile", "--dir", "res", "-o", "res.zip", cwd=folder)
        run("aapt2", "link", "-I", FRAMEWORK_RESOURCES, "--manifest", "AndroidManifest.xml", "-o", "app.apk",
            "--proguard", "aapt2.pro", *(["res.zip"] if resources else []), cwd=folder)

    return cached(("apk", manifest, resources), build) / "app.apk"


def with_entries(apk, path, entries):
    """A copy of an archive with more entries. Native libraries are stored, as in a real APK."""
    Path(path).write_bytes(Path(apk).read_bytes())
    with zipfile.ZipFile(path, "a") as archive:
        for name, data in entries.items():
            archive.writestr(name, data, zipfile.ZIP_STORED if name.endswith(".so") else zipfile.ZIP_DEFLATED)
    return path


def keystore():
    """Its password is "winnow"."""
    def build(folder):
        run("keytool", "-genkeypair", "-keystore", folder / "keys", "-storepass", "winnow", "-keyalg", "RSA",
            "-dname", "CN=test")

    return cached("signing key", build) / "keys"


def sign(apk):
    run("apksigner", "sign", "--ks", keystore(), "--ks-pass", "pass:winnow", apk)
    run("apksigner", "verify", apk)


def code_items(path):
    """The bytes of each code item of a dex file, in file order."""
    dex = Path(path).read_bytes()
    count, at = sections(dex)[0x2001]

    def leb(signed=False):
        nonlocal at
        value = shift = 0
        while shift == 0 or dex[at - 1] & 0x80:
            value |= (dex[at] & 0x7f) << shift
            at, shift = at + 1, shift + 7
        return value - (1 << shift) if signed and value >> shift - 1 else value

    items = []
    for _ in range(count):
        start = (at + 3) & ~3
        tries, _, units = struct.unpack_from("<HII", dex, start + 6)
        at = start + 16 + 2 * units + (2 * (units % 2) + 8 * tries if tries else 0)
        for _ in range(leb() if tries else 0):
            size = leb(signed=True)
            for _ in range(2 * abs(size) + (size <= 0)):
                leb()
        items.append(dex[start:at])
    return items
