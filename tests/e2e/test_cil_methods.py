"""Bare CIL bodies through `optimize_methods`, and work that grows in step with them."""
import struct

import pytest

from support.dotnet import assemble, compile_cs, on_mono
from support.product import RpcError, assert_linear, optimize

FLAG, USE, FIELD = 0x06000001, 0x0a000002, 0x04000001
FACTS = {"calls": [{"index": FLAG, "pops": 0, "pushes": 1}, {"index": USE, "pops": 1, "pushes": 0}],
         "methods": [{"index": FLAG, "value": 0, "pure": True, "type": "int32"}],
         "fields": [{"index": FIELD, "value": [21, 35], "pure": True}]}


def op(code, token):
    return struct.pack("<BI", code, token)


def tiny(il):
    return bytes([len(il) << 2 | 2]) + il


def fat(il, clauses=(), locals_token=0):
    flags = 0x3003 | (8 if clauses else 0) | (0x10 if locals_token else 0)
    body = struct.pack("<HHII", flags, 8, len(il), locals_token) + il
    if clauses:
        body += bytes(-len(body) % 4) + struct.pack("<I", 0x41 | 4 + 24 * len(clauses) << 8)
        body += b"".join(struct.pack("<6I", *clause) for clause in clauses)
    return body


GET, CALL, RET = op(0x28, FLAG), op(0x28, USE), b"\x2a"
CHECK = GET + b"\x2c\x06\x17" + CALL  # if (Flag) Use(1)


def call(rpc, *methods, facts=FACTS):
    methods = [method if isinstance(method, dict) else {"code": method} for method in methods]
    return rpc.call("optimize_methods", format="cil", methods=methods, facts=facts,
                    options={"no_cache": True})


def test_a_batch_with_offsets_and_errors(rpc):
    plain = tiny(b"\x02" + CALL + RET)
    folded, same, unknown, cut, underflow = call(
        rpc, tiny(CHECK + b"\x18" + CALL + RET), plain, tiny(op(0x28, 0x06000009) + RET), plain[:-1],
        tiny(CALL + CHECK + RET))["methods"]
    assert folded["code"] == tiny(b"\x18" + CALL + RET)
    assert folded["offsets"] == [[0, 0], [5, 0], [7, 0], [8, 0], [13, 0], [14, 1], [19, 6], [20, 7]]
    assert same == {"code": plain, "offsets": []}
    assert "no entry for the token 0x06000009" in unknown["error"] and "cut short" in cut["error"]
    assert "not consistent" in underflow["error"]


def test_a_valid_body_that_cannot_be_analyzed_is_no_error(rpc):
    int32_meets_native_int = tiny(CHECK + b"\x02\x2c\x03\x17\x2b\x02\x18\xd3\x26" + RET)
    reply = call(rpc, int32_meets_native_int)
    assert reply["methods"] == [{"code": int32_meets_native_int, "offsets": []}]
    assert reply["counters"]["methods_kept_for_stack"] == 1


def test_ranges_and_calls_that_stay(rpc):
    at_least_21 = op(0x7e, FIELD) + b"\x1f\x15\x2f\x06\x17" + CALL + RET
    assert call(rpc, tiny(at_least_21))["methods"][0]["code"] == tiny(RET)
    loud = FACTS | {"methods": [{"index": FLAG, "value": 0}]}
    assert call(rpc, tiny(CHECK + RET), facts=loud)["methods"][0]["code"] == tiny(GET + b"\x26" + RET)


def test_the_signature_of_locals_says_how_they_truncate(rpc):
    code = fat(op(0x20, 256) + b"\x0a\x06\x2c\x06\x17" + CALL + RET, locals_token=0x11000001)
    untyped, as_int, as_byte = call(rpc, code, {"code": code, "locals": b"\7\1\x08"},
                                    {"code": code, "locals": b"\7\1\5"})["methods"]
    assert untyped["code"] == code
    assert as_int["code"][12:] == b"\x17" + CALL + RET and as_byte["code"][12:] == RET


@pytest.mark.parametrize("facts", [
    {"methods": [{"index": FLAG, "value": 0}]}, {"calls": [{"index": FLAG, "pops": 0, "pushes": 2}]},
    {"fields": [{"index": FIELD, "value": 1 << 40, "type": "int32"}]}])
def test_bad_facts(rpc, facts):
    with pytest.raises(RpcError) as caught:
        call(rpc, tiny(RET), facts=facts)
    assert caught.value.code == 2


def test_every_opcode_agrees_with_the_runtimes_table(rpc, tmp_path):
    table = on_mono(compile_cs(tmp_path, "p.exe", """using System.Reflection.Emit;
        class P { static void Main() { foreach (var field in typeof(OpCodes).GetFields()) {
            var o = (OpCode)field.GetValue(null);
            System.Console.WriteLine(string.Join(" ", o.Name, (ushort)o.Value, o.OperandType,
                o.StackBehaviourPop, o.StackBehaviourPush, o.FlowControl)); } } }"""))
    sizes = {"InlineNone": 0, "ShortInlineI": 1, "ShortInlineVar": 1, "InlineVar": 2, "InlineI8": 8,
             "InlineR": 8}
    bodies = {}
    for name, value, operand, pop, push, flow in map(str.split, table.splitlines()):
        if name.startswith("prefix") or "Var" in pop + push or name in ("jmp", "pop", "dup") \
                or flow in ("Branch", "Cond_Branch", "Return", "Throw"):
            continue
        pops = 0 if pop == "Pop0" else pop.count("_") + 1
        code = int(value).to_bytes(1 + (int(value) > 255), "big") + bytes(sizes.get(operand, 4))
        bodies[name] = b"\x03" * pops + code + (b"" if push == "Push0" else CALL) + RET
    answers = call(rpc, *(fat(CHECK + il) for il in bodies.values()))["methods"]
    assert len(bodies) > 175
    for (name, il), answer in zip(bodies.items(), answers):
        assert answer["code"].endswith(il) and len(answer["code"]) - len(il) in (1, 12), name


def checks(count):
    return fat(CHECK * (count // 4) + RET)


def nested_tries(count):
    """Each try stores a local and holds the next try; each finally holds a check."""
    depth = count // 8
    start, finish = b"\x17\x0a", CHECK + b"\xdc"
    level = 5 + len(finish)
    il = start * depth + (op(0xdd, len(finish)) + finish) * depth + b"\x06" + CALL + RET
    ends = [len(start) * depth + level * i + 5 for i in range(depth)]
    return fat(il, [(2, 2 * (depth - 1 - i), end - 2 * (depth - 1 - i), end, len(finish), 0)
                    for i, end in enumerate(ends)], 0x11000001)


def handlers_in_handlers(count):
    depth = count // 6
    head = len(CHECK) + 5
    size = head * depth + 1 + depth
    il = b"".join(CHECK + op(0xdd, size - 1 - i - head * (i + 1))
                  for i in range(depth)) + b"\xdc" * depth + RET
    return fat(il, [(2, head * i, head, head * (i + 1), size - 1 - i - head * (i + 1), 0)
                    for i in reversed(range(depth))])


def checks_under_a_deep_stack(count):
    depth = min(count // 10, 60_000)
    return fat(b"\x02" * depth + CHECK * ((count - 2 * depth) // 4) + CALL * depth + RET)


@pytest.mark.parametrize("shape", [checks, nested_tries, handlers_in_handlers, checks_under_a_deep_stack])
def test_work_is_linear_up_to_a_million_instructions(rpc, shape):
    small, large = (call(rpc, shape(count)) for count in (125_000, 1_000_000))
    assert_linear(small, large)
    assert large["counters"]["branches_folded"] >= 125_000


def test_work_is_linear_with_constant_arguments(tmp_path):
    reports = []
    for count in 125_000, 1_000_000:
        steps = "".join(f"ldc.i4 {i} ldc.i4.0 call int32 P::Scale(int32, int32) brfalse.s L{i} "
                        f"ldc.i4.1 call void P::Use(int32) L{i}: nop nop\n" for i in range(count // 8))
        program = assemble(tmp_path, "p.dll", f""".class P extends [mscorlib]System.Object {{
            .method static int32 Scale(int32 x, int32 y) {{ ldarg.0 ldarg.1 mul ret }}
            .method static void Use(int32 x) {{ ret }} .method static void Work() {{ {steps} ret }} }}""")
        reports.append(optimize(program, tmp_path / "out.dll"))
        assert reports[-1]["counters"]["branches_folded"] == count // 8
    assert_linear(*reports)


def test_work_is_linear_in_a_chain_of_constant_methods(tmp_path):
    reports = []
    for count in 500, 4000:
        links = "".join(f".method static bool M{i}() {{ call bool P::M{i + 1}() ret }}\n"
                        for i in range(count))
        every = "".join(f"call bool P::M{i}() brtrue A " for i in range(count))
        program = assemble(tmp_path, "p.dll", f""".class P extends [mscorlib]System.Object {{ {links}
            .method static bool M{count}() {{ ldc.i4.0 ret }}
            .method static bool Any() {{ {every} ldc.i4.0 ret A: ldc.i4.1 ret }}
            .method static bool Ask() {{ call bool P::Any() ret }} }}""")
        reports.append(optimize(program, tmp_path / "out.dll"))
        assert reports[-1]["counters"]["branches_folded"] == count
    assert_linear(*reports)
