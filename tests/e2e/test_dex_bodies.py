"""optimize_methods on bare code items."""
import struct

import pytest

from support.android import assemble, code_items
from support.product import RpcError, optimize
from support.random_dex import random_program

RETURN_V1, RETURN_V2 = 0x010f, 0x020f


def code_item(*units):
    return struct.pack(f"<4H2I{len(units)}H", 3, 2, 0, 0, 0, len(units), *units)


def choosing(*first):
    """`first` sets v0; then if-eqz v0, +3; return v1; return v2."""
    return code_item(*first, 0x0038, 3, RETURN_V1, RETURN_V2)


def rewrite(rpc, *bodies, **params):
    return rpc.call("optimize_methods", format="dex", methods=[{"code": b} for b in bodies],
                    **params)["methods"]


def test_one_body_with_its_offset_map(rpc):
    assert rewrite(rpc, choosing(0x0012)) == [
        {"code": code_item(RETURN_V2), "offsets": [[0, 0], [1, 0], [3, 0], [4, 0], [5, 1]]}]
    assert rewrite(rpc, choosing(0x0012),
                   options={"passes": []}) == [{"code": choosing(0x0012), "offsets": []}]


@pytest.mark.parametrize("kind, first, stays",
                         [("fields", [0x0060, 7], 2), ("methods", [0x0071, 7, 0, 0x000a], 3)])
def test_facts(rpc, kind, first, stays):
    def given(**fact):
        return rewrite(rpc, choosing(*first), facts={kind: [fact]})[0]["code"]

    assert given(index=7, value=0, pure=True) == code_item(RETURN_V2)
    assert given(index=7, value=[21, 99], pure=True) == code_item(RETURN_V1)
    assert given(index=7, value=-5) == code_item(*first[:stays], RETURN_V1)
    assert given(index=7, value=[0, 1]) == given(index=8, value=0) == choosing(*first)
    with pytest.raises(RpcError, match="min no more than max"):
        given(index=7, value=[2, 1])


def test_a_bad_body_fails_alone(rpc):
    results = rewrite(rpc, b"", choosing(0x1012), choosing(0x0012)[:-2], code_item(0x0128, 0x0228, 0x0013, 0),
                      choosing(0x1012) + b"extra")
    assert results[1]["code"] == code_item(RETURN_V1)
    assert [result.get("error") for result in results] == [
        "code: error: the code item is cut short at offset 0x0", None,
        "code: error: the code item is cut short at offset 0x10",
        "code: error: a branch or handler leads into the middle of an instruction at offset 0x12",
        "code: error: 5 bytes follow the code item at offset 0x1a"]


@pytest.mark.parametrize("tail, cause", [([0x0012], "off the end of a method at offset 0x18"),
                                         ([0x0000, 0x0100, 0, 0, 0], "into a payload at offset 0x16")])
def test_a_loose_end_counts_only_if_a_path_leads_there(rpc, tail, cause):
    """goto +2; goto +2; goto -1 reaches the tail only through a backward jump."""
    reached, dead = rewrite(rpc, code_item(0x0228, 0x0228, 0xff28, *tail),
                            code_item(0x0228, RETURN_V1, 0xff28, *tail))
    assert reached == {"error": f"code: error: execution runs {cause}"}
    assert dead["code"] == code_item(RETURN_V1)


def test_thousands_of_bodies_match_the_whole_file_path(rpc, tmp_path):
    """Without the class that has the constants, a file gives no more facts than a bare body."""
    dex = assemble(*(text.replace("LC", "Ljava/C") for text in random_program(seed=2, count=200)[2:]), api=19)
    changed = optimize(dex, tmp_path / "out.dex")["counters"]["methods_changed"]
    results = rewrite(rpc, *code_items(dex) * 20)

    def without_debug_offset(items):
        return [item[:8] + item[12:] for item in items]

    assert without_debug_offset(result["code"] for result in results) == \
        without_debug_offset(code_items(tmp_path / "out.dex") * 20)
    assert sum(bool(result["offsets"]) for result in results) == 20 * changed > 2000
