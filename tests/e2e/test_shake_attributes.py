"""What shaking does with interfaces, attributes, Kotlin's metadata and a debug build's padding."""
import re

import pytest

from support.android import (assemble, check_on_art, class_text, disassemble, method_text, methods_of,
                             write_zip)
from support.shaking import (DEBUG_MARKER, KEEP_MAIN, create, empty, interface, main_class, plain_class,
                             shake)


def interfaces_of(path, name):
    return re.findall(r"^\.implements L(.*);", disassemble(path)[name], re.M)


@pytest.mark.parametrize("extra, rule, expected", [
    ("nop", "", ["Used", "java/io/Serializable"]),
    ("nop", "-keep class C", ["Unused", "Used"]),
    ("const-class v0, LC;", "", ["Unused", "Used"]),
    ("check-cast v0, LUnused;", "", ["Unused", "Used"]),
    ("nop", "-keepnames interface Unused", ["Unused", "Used"]),
])
def test_an_unused_interface_gives_way_to_its_own(tmp_path, extra, rule, expected):
    files = [assemble(main_class(create("C"), "instance-of v1, v0, LUsed;", extra),
                      plain_class("C", implements=["LUnused;", "LUsed;"])),
             assemble(interface("Used"),
                      interface("Unused", implements=["LUsed;", "Ljava/io/Serializable;"]))]
    before = write_zip(tmp_path / "in.zip", {"classes.dex": files[0].read_bytes(),
                                             "classes2.dex": files[1].read_bytes()})
    kept = shake(tmp_path, before, KEEP_MAIN + rule, output="out.zip")["kept"]
    assert interfaces_of(tmp_path / "out.zip", "C") == expected
    assert ("Unused" in kept) == ("Unused" in expected)
    check_on_art(before, tmp_path / "out.zip")


def test_an_interface_stays_if_its_own_are_out_of_reach(tmp_path):
    dex = assemble(main_class(create("C")), plain_class("C", implements=["Lp/Open;"]),
                   interface("p/Open", implements=["Lp/Closed;"]),
                   class_text("Lp/Closed;", access="interface abstract"))
    shake(tmp_path, dex, KEEP_MAIN + "-keep interface p.Closed")
    assert interfaces_of(tmp_path / "out.dex", "C") == ["p/Open"]


@pytest.mark.parametrize("use, stays", [
    ("invoke-static {}, LO$N;->f()V", False), (create("O$N"), True), ("const-class v0, LO$N;", True)])
def test_an_outer_class_stays_if_code_could_ask_for_it(tmp_path, use, stays):
    nesting = """.annotation system Ldalvik/annotation/EnclosingClass;
        value = LO;
        .end annotation
        .annotation system Ldalvik/annotation/InnerClass;
        accessFlags = 9
        name = "N"
        .end annotation"""
    dex = assemble(main_class(use), plain_class("O"),
                   plain_class("O$N", nesting, empty("f()V", "public static")))
    kept = shake(tmp_path, dex, KEEP_MAIN + "-keepattributes InnerClasses")["kept"]
    text = disassemble(tmp_path / "out.dex")["O$N"]
    assert ("O" in kept, "EnclosingClass" in text, "InnerClass" in text) == (stays,) * 3


@pytest.mark.parametrize("options, rule, stays", [
    ([], "", True), (["--full-mode"], "", False), (["--full-mode"], "-keepattributes SourceFile", True)])
def test_source_file_names(tmp_path, options, rule, stays):
    dex = assemble(main_class(create("C")), plain_class("C", '.source "C.java"'))
    shake(tmp_path, dex, KEEP_MAIN + rule, *options)
    assert ("C.java" in disassemble(tmp_path / "out.dex")["C"]) == stays


EXAMINE = ("const-class v0, LK; | invoke-static {v0}, Lkotlin/jvm/internal/Reflection;->"
           "getOrCreateKotlinClass(Ljava/lang/Class;)Lkotlin/reflect/KClass;")


@pytest.mark.parametrize("extends, use, rule, is_whole", [
    ("Ljava/lang/Object;", "const-class v0, LK;", "", False),
    ("Ljava/lang/Object;", EXAMINE, "", True),
    ("Ljava/lang/Object;", "nop", "-keep class K { <init>(); }", True),
    ("Landroid/view/View;", "nop", "-keep class K { <init>(); }", False),
    ("Landroid/view/View;", "nop", "-keep class K { <init>(); int named; }", True),
])
def test_kotlin_metadata_stays_only_with_every_member(tmp_path, extends, use, rule, is_whole):
    dex = assemble(main_class(use), plain_class("kotlin/reflect/jvm/internal/ReflectionFactoryImpl"),
                   plain_class("K", ".annotation runtime Lkotlin/Metadata;\n.end annotation",
                               ".field named:I", empty("other()V", "private"), extends=extends))
    kept = shake(tmp_path, dex, KEEP_MAIN + "-keepattributes *Annotation*\n" + rule)["kept"]
    assert ("K.other" in kept, "Metadata" in disassemble(tmp_path / "out.dex")["K"]) == (is_whole,) * 2


PADDED = method_text("f(I)I", " | ".join([
    "const/4 v0, 1", "const/4 v1, 2", "move v2, v1", "nop", "const/4 v3, 3", ":loop", "add-int/2addr p0, v0",
    "const/4 v0, 4", ":start", "div-int/2addr p0, p0", ":end", "if-gtz p0, :loop", "return p0",
    ".catchall {:start .. :end} :caught", ":caught", "return v3"]))


@pytest.mark.parametrize("classes, rule, api, is_trimmed", [
    ([DEBUG_MARKER], "", 24, True), ([], "", 24, False), ([DEBUG_MARKER], "", 23, False),
    ([DEBUG_MARKER], "-keepattributes LocalVariableTable", 24, False),
    ([DEBUG_MARKER, class_text("Ldalvik/annotation/optimization/ReachabilitySensitive;")], "", 24, False),
])
def test_a_debug_build_loses_its_padding(tmp_path, classes, rule, api, is_trimmed):
    dex = assemble(class_text("LP;", PADDED), *classes, api=21)
    shake(tmp_path, dex, "-keep class P { *; }\n" + rule, "--min-api", api)
    before, after = (methods_of(disassemble(path)["P"])["f"] for path in (dex, tmp_path / "out.dex"))
    padding = {"const/4 v1, 0x2", "move v2, v1", "nop"}
    assert padding <= set(before)
    assert after == [line for line in before if not (is_trimmed and line in padding)]
