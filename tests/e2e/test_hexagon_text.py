"""MIR as text: what is copied, what is refused, and how the work grows."""
import random
import re

import pytest

from support.hexagon import (RETURN, documents, fold_text, function, llc, module, one_add_with_uses,
                             optimize_methods, to_mir)
from support.hexagon_random import random_module
from support.product import assert_linear, optimize, run, winnow

SOURCE = "int f(int *p, int n) { int sum = 0; while (n--) sum += *p++; return sum; }"
FOLDS = "$r2 = A2_addi $r0, 8\n$r3 = L2_loadri_io $r2, 4"


def error_of(path):
    output = path.with_name("refused")
    message = winnow("optimize", path, "-o", output, "--in-process", status=1).stderr
    assert not output.exists() and message.count("\n") == 1
    return message.removeprefix(f"{path}:").strip()


def ir_for(target, folder, *options):
    run("clang-19", f"--target={target}", "-O2", *options, "-S", "-emit-llvm", "-xc", "-",
        "-o", folder / "x.ll", input=SOURCE)
    return folder / "x.ll"


@pytest.mark.parametrize("llvm", [19, 22])
def test_llc_output_with_nothing_to_fold_is_copied(llvm, tmp_path):
    ir = ir_for("hexagon", tmp_path, "-g", "-fno-unroll-loops")
    text = to_mir(ir, tmp_path / "x", llvm=llvm).read_text()
    output, report = fold_text(text, tmp_path)
    assert output == text and report["counters"]["methods"] == 1
    # It is recognized by its content, with or without the module.
    for part in (text, documents(text)["f"]):
        (tmp_path / "x").write_text(part)
        assert "Hexagon MIR" in winnow("inspect", tmp_path / "x", "--in-process").stdout


def test_output_is_the_same_through_every_interface(daemon, rpc, tmp_path):
    text = random_module(range(40))
    expected, _ = fold_text(text, tmp_path, "--workers", 1)
    assert expected != text == fold_text(text, tmp_path, "--passes", "none")[0]
    assert fold_text(text, tmp_path, "--workers", 5)[0] == expected
    winnow("optimize", tmp_path / "in.mir", "-o", tmp_path / "served.mir", "--server", daemon.address)
    assert (tmp_path / "served.mir").read_text() == expected
    bare = list(documents(text).values())
    codes = [result["code"].decode() for result in optimize_methods(rpc, map(str.encode, bare))]
    assert "".join(codes) == fold_text("".join(bare), tmp_path)[0]


def test_methods_get_offsets_or_errors_of_their_own(rpc):
    good = function("f", FOLDS)
    codes = [good, good.replace("$r0, 8", "$r0,"), good + good, "", function("f", "$r0 = COPY $r1")]
    folded, *refused, kept = optimize_methods(rpc, map(str.encode, codes))
    new = folded["code"].decode()
    moves = [(good[old:].split("\n")[0].strip(), new[to:].split("\n")[0].strip())
             for old, to in folded["offsets"]]
    load = "$r3 = L2_loadri_io killed $r0, 12"
    assert moves == [*((line, load) for line in FOLDS.splitlines()), (RETURN, RETURN), ("", "")]
    assert [result["error"] for result in refused] == [
        "code:7:23: error: expected an operand", "code:11:1: error: expected one function, but there are 2",
        "code:1:1: error: there is no MIR here: expected '---'"]
    assert (kept["code"].decode(), kept["offsets"]) == (codes[-1], [])


def test_a_folder_keeps_its_other_yaml(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.mir").write_text(function("f", FOLDS))
    (tmp_path / "in/settings.yml").write_text("---\nname: x\nbody: text\n")
    optimize(tmp_path / "in", tmp_path / "out")
    assert "A2_addi" not in (tmp_path / "out/a.mir").read_text()
    assert (tmp_path / "out/settings.yml").read_text() == "---\nname: x\nbody: text\n"


@pytest.mark.parametrize("save", [
    lambda text: "\ufeff" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.removesuffix("\n...\n"),
    lambda text: "# RUN: llc\n\n" + text.replace("body:", "# a comment\nbody:"),
    lambda text: text.replace(" = ", "\t=\t"),
    lambda text: re.sub(r"(?m)^(    [$A-Z].*)$", r"\1 ; $r0, (", text),
    lambda text: re.sub(r"(?m)^(    [$A-Z].*)$", r"\1  ", text),
])
def test_text_saved_another_way_folds_the_same(save, tmp_path):
    text = random_module(range(5))
    assert fold_text(save(text), tmp_path)[0] == save(fold_text(text, tmp_path)[0])


@pytest.mark.parametrize("line, error", [
    ("$r3 = L2_loadri_io $r2", "7:11: error: L2_loadri_io needs 2 source operands, but has 1"),
    ("$r3 = L2_loadri_io $r2 4", "7:28: error: expected ','"),
    ("$r3 = L2_loadri_io $r2, four", "7:29: error: expected a register or a value"),
    ("$r3 = L2_loadri_io $r32, 4", "7:24: error: '$r32' is not a Hexagon register"),
    ("$r3 = L2_loadri_io killed, 4", "7:30: error: expected a register after its flags"),
    ("$r3 = L2_loadri_io $r2, 4 :: (load (s32", "7:34: error: this '(' is not closed"),
    ("$r3 L2_loadri_io $r2, 4", "7:9: error: expected '='"),
    ("$r3 =", "7:10: error: expected an opcode"),
    ("$eax = MOV32rr $ebx", "7:5: error: '$eax' is not a Hexagon register"),
    ('INLINEASM &"nop, 1', "7:16: error: this string is not closed"),
    ("J2_jump %bb.7", "7:13: error: there is no block bb.7"),
    ("KILL\nbb.0:", "8:5: error: a block with this number is already defined"),
    ("KILL\nbb.1", "8:9: error: expected ':' at the end of a block's label"),
    ("$v2 = DBG_VALUE $r2", "7:11: error: a debug instruction cannot write a register"),
    ("liveins: 4", "7:14: error: expected a register"),
    ("what is this", "7:5: error: 'what' is not a Hexagon opcode"),
])
def test_malformed_text_is_refused_with_its_place(line, error, tmp_path):
    (tmp_path / "x.mir").write_text(function("f", line))
    assert error_of(tmp_path / "x.mir") == error


def test_bare_carriage_returns_are_refused(tmp_path):
    (tmp_path / "x").write_text(module({"f": FOLDS}), newline="\r")
    assert error_of(tmp_path / "x").startswith("1:6: error: lines end in a bare carriage return")


def test_another_target_is_refused(tmp_path):
    run("llc-19", "-stop-before=prologepilog", ir_for("aarch64", tmp_path), "-o", tmp_path / "x")
    assert error_of(tmp_path / "x") == "5:20: error: this is MIR for the target 'aarch64', not for Hexagon"


@pytest.mark.parametrize("llvm", [19, 22])
@pytest.mark.parametrize("stop, cause, shown", [
    ("-stop-before=greedy", "from before register allocation", "%"),
    ("-stop-after=prologepilog", "from after llc's -stop-before=amode-opt", "isCalleeSavedInfoValid"),
    ("-stop-after=hexagon-packetizer", "from after llc's -stop-before=amode-opt", "isCalleeSavedInfoValid"),
])
def test_another_stage_is_refused(stop, cause, shown, llvm, tmp_path):
    llc(stop, ir_for("hexagon", tmp_path), "-o", tmp_path / "x", llvm=llvm)
    line, column, message = error_of(tmp_path / "x").split(":", 2)
    assert cause in message
    assert (tmp_path / "x").read_text().splitlines()[int(line) - 1][int(column) - 1:].startswith(shown)


def test_damaged_text_gets_a_result_or_an_error(rpc):
    chance = random.Random(1)
    originals = [code.encode() for code in documents(random_module(range(8))).values()]
    pieces = [b"", b"\n", b"\0", b'"', b"(", b")", b",", b"$", b"%", b"@", b" ", b"/*", b";", b"-", b"9" * 30,
              b"killed ", b"=", b"::", b"\xff", b"\n  bb.99:", b"\n    DBG_VALUE $r0, $r1\n", b"\r"]
    methods = []
    for _ in range(4000):
        code = chance.choice(originals)
        at = chance.randrange(len(code))
        rest = code[at + chance.choice([0, 0, 1, 4, 30, len(code)]):]
        methods.append(code[:at] + chance.choice(pieces) + rest)
    results = optimize_methods(rpc, methods)
    errors = [result["error"] for result in results if result.get("error")]
    assert 400 < len(errors) < 3600
    assert all(re.match(r"code:\d+:\d+: error: ", error) for error in errors)


def blocks(bodies):
    return "\n".join(f"bb.{number}:\n  " + body.replace("\n", "\n  ") for number, body in enumerate(bodies))


def branch(target):
    return f"J2_jumpt $p0, %bb.{target}, implicit-def $pc"


STORE = "S2_storeri_io $r2, 0, $r1"
# Each makes a body of size n, and gives the number of adds that fold.
SHAPES = {
    "many uses": lambda n: (one_add_with_uses(n), 1),
    "many adds": lambda n: (f"$r2 = A2_addi $r0, 8\n{STORE}\n" * n, n),
    "many blocks": lambda n: (blocks(["$r2 = A2_addi $r0, 8",
                                      *(f"{STORE}\n{branch(i // 2 + 1)}" for i in range(n))]), 1),
    "one chain": lambda n: (f"$r2 = A2_addi $r2, 8\n{STORE}\n$r2 = A2_addi $r2, -8\n" * n + STORE, 2 * n),
    "many siblings": lambda n: ("".join(f"$r{2 + i % 20} = A2_addi $r0, {8192 + i % 99 * 4}\n"
                                        f"S2_storeri_io $r{2 + i % 20}, 0, $r1\n" for i in range(n)), n - 1),
    "many adds that join": lambda n: (blocks([*(f"$r2 = A2_addi $r0, 8\n{branch(n)}" for _ in range(n)),
                                              *[STORE] * n]), 0),
    "debug values in loops": lambda n: (blocks([f"$r{2 + i % 20} = A2_addi $r0, 8\nDBG_VALUE $r2, $noreg\n"
                                                f"S2_storeri_io $r{2 + i % 20}, 0, $r1\n"
                                                + branch(max(i - 1, 0))
                                                for i in range(n)]), n),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_work_is_linear(shape, tmp_path):
    reports = []
    for size in (2000, 16000):
        body, folded = SHAPES[shape](size)
        reports.append(fold_text(function("f", body), tmp_path)[1])
        assert reports[-1]["counters"].get("adds_folded", 0) == folded
    assert_linear(*reports)


def test_work_is_linear_in_functions(tmp_path):
    assert_linear(*(fold_text(module({f"f{i}": FOLDS for i in range(n)}), tmp_path)[1] for n in (200, 1600)))
