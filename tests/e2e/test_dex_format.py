"""Reading and writing dex: everything survives, and bad input gets a clear error."""
import random
import re
import struct

import pytest

from support import fold_cases
from support.android import (assemble, check_structure, class_text, disassemble, method_text, methods_of,
                             resealed, sections, write_zip)
from support.fold_cases import PICK, YES
from support.product import TESTS, RpcError, optimize, run, winnow

EVERYTHING = (TESTS / "golden/dex/Everything.smali").read_text()
FOLDS = class_text("LA;", method_text("f(I)I", "const/4 v0, 1 | " + PICK))
CODE, DEBUG_INFO, HIDDENAPI = 0x2001, 0x2003, 0xf000


def every_opcode():
    kinds = ["", "-wide", "-object", "-boolean", "-byte", "-char", "-short"]
    numbers = ["int", "long", "float", "double"]
    integer = "add sub mul div rem and or xor shl shr ushr".split()
    binary = [f"{op}-{kind}" for kind in numbers for op in (integer if kind in numbers[:2] else integer[:5])]
    call = "Lgolden/Everything;->run()V"
    handle = "Ljava/lang/invoke/MethodHandle;->invoke([Ljava/lang/Object;)Ljava/lang/Object;, (I)V"
    site = re.search(r"site\(.*", EVERYTHING)[0]
    lines = ["nop"]
    lines += [f"move{kind}{form} v2, v4" for kind in kinds[:3] for form in ("", "/from16", "/16")]
    lines += [f"invoke-static {{}}, LA;->g()J | move-result{kind} v2" for kind in kinds[:3]]
    lines += [f"const{form} v2, 0" for form in ("/4", "/16", "", "/high16", "-wide/16", "-wide/32")]
    lines += ["const-wide v2, 0x123456789L", "const-wide/high16 v2, 0x1000000000000L", 'const-string v2, "a"',
              'const-string/jumbo v2, "b"', "monitor-enter v2", "monitor-exit v2", "array-length v2, v4",
              "fill-array-data v2, :array", "packed-switch p0, :packed", "sparse-switch p0, :sparse",
              "goto :g1 | :g0 | goto/32 :g2 | :g1 | neg-int v2, v2 | goto/16 :g0 | :g2",
              "filled-new-array {v1, v2, v3, v4, v5}, [I", "filled-new-array/range {v0 .. v6}, [I",
              f"invoke-polymorphic {{v2, v3}}, {handle}", f"invoke-polymorphic/range {{v2 .. v3}}, {handle}",
              f"invoke-custom {{v2}}, {site}", f"invoke-custom/range {{v2 .. v2}}, {site}",
              f"const-method-handle v2, invoke-instance@{call}", "const-method-type v2, (J)V"]
    lines += [f"{op} v2, [I" for op in ("const-class", "check-cast", "new-instance")]
    lines += [f"{op} v2, v4, [I" for op in ("instance-of", "new-array")]
    lines += [f"{op} v2, v4, v6" for op in ["cmp-long", *binary]
              + [f"cmp{bias}-{kind}" for bias in "lg" for kind in numbers[2:]]
              + [f"a{access}{kind}" for access in ("get", "put") for kind in kinds]]
    lines += [f"{op} v2, v4" for op in [f"{op}/2addr" for op in binary] + ["not-int", "not-long"]
              + [f"neg-{kind}" for kind in numbers] + [f"int-to-{kind}" for kind in ("byte", "char", "short")]
              + [f"{a}-to-{b}" for a in numbers for b in numbers if a != b]]
    lines += [f"{op.replace('sub', 'rsub')}-int/lit8 v2, v4, 3" for op in integer] + ["rsub-int v2, v4, 3"]
    lines += [f"{op}-int/lit16 v2, v4, 3" for op in integer[:8] if op != "sub"]
    for access in ("get", "put"):
        lines += [f"i{access}{kind} v2, v4, LA;->x:I | s{access}{kind} v2, LA;->y:I" for kind in kinds]
    for kind in ("virtual", "super", "direct", "static", "interface"):
        lines += [f"invoke-{kind} {{v2}}, {call}", f"invoke-{kind}/range {{v2 .. v2}}, {call}"]
    for number, test in enumerate("eq ne lt ge gt le".split()):
        lines += [f"if-{test} p0, v4, :r{number % 5}", f"if-{test}z p0, :r{number % 5}"]
    return " | ".join(lines + [
        "not-int v2, v2 | :r0 | return-void | :r1 | return v2 | :r2 | return-wide v2 | "
        ":r3 | return-object v2",
        ":r4 | .catchall {:g2 .. :r0} :caught | throw v2 | :caught | move-exception v2 | return-void",
        ":packed | .packed-switch 7 | :r0 | :r1 | .end packed-switch",
        ":sparse | .sparse-switch | -1 -> :r2 | 9 -> :r3 | .end sparse-switch",
        ":array | .array-data 1 | 1t | 2t | 3t | .end array-data"])


@pytest.fixture(scope="module")
def everything():
    opcodes = class_text("LOpcodes;", method_text("untouched(I)V", every_opcode(), 10), method_text(
        "rewritten(I)V", "const/4 v8, 0 | if-nez v8, :r0 | " + every_opcode(), 10))
    return assemble(EVERYTHING, opcodes, api=29)


def test_everything_survives_a_rewrite(everything, tmp_path):
    assert HIDDENAPI in sections(everything.read_bytes())
    assert optimize(everything, tmp_path / "out.dex")["counters"]["methods_changed"] == 2
    check_structure(tmp_path / "out.dex")
    before, after = disassemble(everything, "--api", 29), disassemble(tmp_path / "out.dex", "--api", 29)
    folds = re.compile(r"^\.method [^\n]*folds\(.*?^\.end method", re.M | re.S)
    assert "greylist" in after["golden/Everything"]
    assert folds.sub("", before["golden/Everything"]) == folds.sub("", after["golden/Everything"])
    assert methods_of(after["golden/Everything"])["folds"] == [".line 3", "return p0"]

    def instructions(lines):
        return [line for line in lines if not line.startswith(("goto", ":goto", "nop", "neg-int", ":try"))]

    original = methods_of(before["Opcodes"])["untouched"]
    assert methods_of(after["Opcodes"])["untouched"] == original
    assert sorted(instructions(methods_of(after["Opcodes"])["rewritten"])) == sorted(instructions(original))
    listing = run("dexdump", "-d", everything).stdout
    assert len(set(re.findall(r"^[0-9a-f]{6}: ([0-9a-f]{2})", listing, re.M))) >= 224


def test_no_passes_give_the_input_back(everything, tmp_path):
    archive = write_zip(tmp_path / "in.zip", {"classes.dex": everything.read_bytes()})
    for path in (everything, archive):
        optimize(path, tmp_path / "out", "--passes", "none")
        assert (tmp_path / "out").read_bytes() == path.read_bytes()


def with_version(version):
    dex = assemble(FOLDS, api=19).read_bytes()
    return dex[:4] + version + dex[7:]


@pytest.mark.parametrize("version", [b"035", b"037", b"038", b"039", b"040"])
def test_a_file_keeps_its_version(rpc, tmp_path, version):
    output, = rpc.call("optimize", inputs=[{"name": "a.dex", "data": with_version(version)}])["outputs"]
    assert output["data"][:8] == b"dex\n" + version + b"\0"
    assert len(output["data"]) < len(with_version(version))
    (tmp_path / "out.dex").write_bytes(output["data"])
    check_structure(tmp_path / "out.dex")


def patched(offset, data):
    dex = bytearray(assemble(FOLDS).read_bytes())
    offset = offset(bytes(dex)) if callable(offset) else offset
    dex[offset:offset + len(data)] = data
    return resealed(dex)


def in_code(place):
    return lambda dex: sections(dex)[CODE][1] + place


BAD_FILES = {
    "empty": (lambda: b"", "the file is empty"),
    "text": (lambda: b"hello, world\n", "not dex"),
    "container": (lambda: with_version(b"041"), "dex version 041 is not supported"),
    "skipped version": (lambda: with_version(b"036"), "dex version 036 is not supported"),
    "compact": (lambda: b"cdex001\0" + bytes(200), "compact dex is not supported"),
    "cut header": (lambda: with_version(b"035")[:50], "truncated"),
    "cut body": (lambda: with_version(b"035")[:-9], "truncated"),
    "checksum": (lambda: with_version(b"035")[:-1] + b"\1", "checksum|map"),
    "map offset": (lambda: patched(0x34, b"\xf0\xff\xff\x7f"), "the map lies past the end"),
    "string offset": (lambda: patched(0x70, b"\x01\0\0\0"), "bad offset 0x1: a string should start there"),
    "type index": (lambda: patched(lambda dex: sections(dex)[2][1], b"\xff\xff"),
                   "index that is out of range"),
    "branch inside": (lambda: patched(in_code(20), b"\1\0"), "into the middle of an instruction"),
    "branch outside": (lambda: patched(in_code(20), b"\0\1"), "outside its method"),
    "opcode": (lambda: patched(in_code(16), b"\x3e"), "0x3e is not a dex opcode"),
    "register": (lambda: patched(in_code(17), b"\x0f"), "register v15 is not among the method's 8"),
    "falls off": (lambda: patched(in_code(28), b"\0\0"), "runs off the end"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_input_is_named_and_harms_nothing(daemon, tmp_path, name):
    make, cause = BAD_FILES[name]
    (tmp_path / "bad.dex").write_bytes(make())
    (tmp_path / "out.dex").write_text("earlier output")
    done = winnow("optimize", "bad.dex", "-o", "out.dex", "--server", daemon.address, cwd=tmp_path, status=1)
    assert re.fullmatch(rf"bad\.dex: error: .*({cause}).* at offset 0x[0-9a-f]+\n", done.stderr)
    assert (tmp_path / "out.dex").read_text() == "earlier output"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.dex", "out.dex"]
    assert daemon.answers()


@pytest.mark.parametrize("name", ["branch inside", "opcode", "register", "falls off"])
def test_bad_code_is_refused_even_where_shaking_would_remove_it(daemon, tmp_path, name):
    make, cause = BAD_FILES[name]
    (tmp_path / "bad.dex").write_bytes(make())
    (tmp_path / "rules.pro").write_text("-keep class A")
    done = winnow("optimize", "bad.dex", "-o", "out.dex", "--pg-conf", "rules.pro",
                  "--server", daemon.address, cwd=tmp_path, status=1)
    assert re.fullmatch(rf"bad\.dex: error: .*{cause}.* at offset 0x[0-9a-f]+\n", done.stderr)


def test_damage_anywhere_is_refused_or_rewritten_stably(rpc, everything):
    rng = random.Random(7)
    seeds = [everything.read_bytes(), assemble(*fold_cases.program()).read_bytes()]
    outcomes = set()
    for _ in range(3000):
        dex = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            dex[rng.randrange(32, len(dex))] = rng.choice([0, 1, 0x7f, 0x80, 0xff, rng.randrange(256)])
        try:
            output, = rpc.call("optimize", inputs=[{"name": "a.dex", "data": resealed(dex)}])["outputs"]
        except RpcError as error:
            assert error.code == 1 and re.fullmatch(r"a\.dex: error: .+ at offset 0x\w+", error.message)
            outcomes.add("refused")
        else:
            assert output["data"] == resealed(output["data"])
            outcomes.add("rewritten")
    assert outcomes == {"refused", "rewritten"}


def test_the_first_definition_of_a_class_wins(tmp_path):
    def defining(value):
        return class_text("LTwice;", method_text("on()Z", f"const/4 v0, {value} | return v0"))

    user = class_text("LA;", method_text("f(I)I", fold_cases.calls("LTwice;->on()Z")))
    entries = {"classes3.dex": assemble(defining(0), user).read_bytes(),
               "classes2.dex": assemble(defining(1)).read_bytes(),
               "classes.dex": assemble(class_text("LB;")).read_bytes()}
    done = winnow("optimize", write_zip(tmp_path / "in.zip", entries), "-o", tmp_path / "out.zip")
    assert re.search(r"classes3.dex: warning: class LTwice; is also defined in \S+classes2.dex", done.stderr)
    assert " | ".join(methods_of(disassemble(f"{tmp_path}/out.zip/classes3.dex")["A"])["f"]) == YES


def test_methods_with_lines_by_offset_keep_their_offsets_and_their_shared_item(tmp_path):
    """R8 gives many methods one item in which every code unit starts the next line."""
    lines = " | ".join(f".line {n} | nop" for n in range(1, 9)) + " | return p0"
    methods = [method_text(f"f{n}(I)I", "const/4 v0, 1 | " + PICK) for n in range(3)]
    dex = bytearray(assemble(class_text("LA;", *methods, method_text("g(I)I", lines), method_text(
        "h(I)I", "const/4 v0, 1 | " + PICK))).read_bytes())
    code, shared = sections(dex)[CODE][1], sections(dex)[DEBUG_INFO][1]
    for number in range(3):
        struct.pack_into("<I", dex, code + 32 * number + 8, shared)
    (tmp_path / "in.dex").write_bytes(resealed(dex))
    counters = optimize(tmp_path / "in.dex", tmp_path / "out.dex")["counters"]
    assert (counters["methods_kept_for_offsets"], counters["methods_changed"]) == (3, 1)
    assert sections((tmp_path / "out.dex").read_bytes())[DEBUG_INFO][0] == 1
    before, after = (methods_of(disassemble(tmp_path / name)["A"]) for name in ("in.dex", "out.dex"))
    assert [after[f"f{n}"] for n in range(3)] == [before[f"f{n}"] for n in range(3)]
