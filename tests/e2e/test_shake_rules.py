"""The rule language: what each directive keeps, and how rule files are read."""
import zipfile

import pytest

from support.android import assemble, class_text, disassemble, method_text, methods_of, write_zip
from support.product import winnow
from support.shaking import (KEEP_MAIN, abstract, create, empty, interface, main_class, messages, names_in,
                             plain_class, shake)

MARK = ".annotation runtime La/Mark;\n.end annotation"
NOTHING_KEPT = {"Main", "Main.main", "a/Used", "a/Used.<init>"}


@pytest.fixture(scope="module")
def dex():
    return assemble(
        main_class(create("a/Used")),
        class_text("La/Mark;", ".implements Ljava/lang/annotation/Annotation;",
                   access="public interface abstract annotation"),
        interface("a/Shape", abstract("area()V")),
        plain_class("a/Used", ".field public size:I", ".field private static x$y:La/b/Deep;",
                    empty("one(I)V"), empty("two(IJ)V", "private"), empty("take(La/Idle;)V"),
                    method_text("marked()V", f"{MARK} | return-void", 1, "public")),
        plain_class("a/Idle", empty("one(I)V"), empty("area()V"), implements=["La/Shape;"]),
        plain_class("a/Used_Adapter"),
        plain_class("a/b/Deep", MARK, extends="La/Idle;", access="final"),
        plain_class("a/Größe"))


IDLE = "a/Idle a/Shape"
DEEP = "a/b/Deep a/b/Deep.<init> a/Idle a/Idle.<init>"


@pytest.mark.parametrize("rule, extra", [
    ("-keep class a.Idle", f"{IDLE} a/Idle.<init>"),
    ("-keep class a.Id?e { void one(int); }", f"{IDLE} a/Idle.<init> a/Idle.one"),
    ("-keep class a.*eep", ""),
    ("-keep class a.**eep", DEEP),
    ("-keep final !public class **", DEEP),
    ("-keep @a.Mark class *", DEEP),
    ("-keep class * extends a.Idle", DEEP),
    ("-keep class !a.Idle, a.** implements a.Shape", DEEP),
    ("-keep interface a.S* { *; }", "a/Shape a/Shape.area"),
    ("-keep class a.Größe", "a/Größe a/Größe.<init>"),
    ("-keepnames class **", ""),
    ("-keep,allowshrinking,allowobfuscation class a.Idle { *; }", ""),
    ("-keepclassmembers class * { void one(...); }", "a/Used.one"),
    ("-keepclassmembers class * { private <methods>; }", "a/Used.two"),
    ("-keepclassmembers class * { % *; }", "a/Used.size"),
    ("-keepclassmembers class * { * x$y; }", "a/Used.x$y a/b/Deep a/Idle"),
    ("-keepclassmembers class * { void *(int, ***); }", "a/Used.two"),
    ("-keepclassmembers class * { @a.Mark *; }", "a/Used.marked"),
    ("-keepclasseswithmembers class a.* { void one(int); void area(); }",
     f"{IDLE} a/Idle.<init> a/Idle.one a/Idle.area"),
    ("-if class a.* -keep class a.<1>_Adapter", "a/Used_Adapter a/Used_Adapter.<init>"),
    ("-if class a.Idle -keep class a.Used_Adapter", ""),
    ("-if class a.Used { void one(int); } -keep class a.Used_Adapter", ""),
    # Wildcards count from the left, a result type's too.
    ("-keepclassmembers class a.Used { void one(int); } "
     "-if class a.U* { *** o*(int); } -keep class a.Idle { <2> o<3>(int); }",
     f"a/Used.one {IDLE} a/Idle.<init> a/Idle.one"),
    ("-keepclassmembers class a.Used { void take(...); } -if class a.Used { void take(**); } -keep class <1>",
     f"a/Used.take {IDLE} a/Idle.<init>"),
])
def test_what_a_rule_keeps(dex, tmp_path, rule, extra):
    assert shake(tmp_path, dex, KEEP_MAIN + rule)["kept"] == NOTHING_KEPT | set(extra.split())


def test_full_mode_implies_no_constructor(dex, tmp_path):
    kept = shake(tmp_path, dex, KEEP_MAIN + "-keep class a.Idle { void one(int); }", "--full-mode")["kept"]
    assert kept == NOTHING_KEPT | {"a/Idle", "a/Shape", "a/Idle.one"}


CLEAN = KEEP_MAIN + "# a comment\n-keep class a.Größe {\n  <init>();\n}\n"


@pytest.mark.parametrize("text", [
    "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), CLEAN.replace(" ", "\t"),
    CLEAN.rstrip(), CLEAN.replace("\n", "  \n\n"), CLEAN + "\ufeff" + CLEAN, CLEAN.replace(" ", "\u00a0"),
    CLEAN.encode().replace(b"a comment", b"caf\xe9")])
def test_files_as_people_save_them(dex, tmp_path, text):
    assert shake(tmp_path, dex, text)["kept"] == NOTHING_KEPT | {"a/Größe", "a/Größe.<init>"}


@pytest.mark.parametrize("text, message", [
    ("\n  -kep class A", "rules.pro:2:3: error: unknown directive -kep; the nearest known is -keep"),
    ("-keep,allowshrink class A", "1:7: error: unknown modifier 'allowshrink'; the nearest known is allows"),
    ("-keep class A { int x }", "rules.pro:1:23: error: expected"),
    ("-if class * -keep class <2>", "rules.pro:1:25: error"),
    ("-if class * { void a(...); } -keep class * { void b(<2>); }", "rules.pro:1:53: error"),
    ("-include missing.pro", "rules.pro:1:1: error: cannot read"),
    (KEEP_MAIN.encode("utf-16"), "save the rules as UTF-8"),
    ("-keep class NoSuchClass", "no rule keeps any class"),
    (KEEP_MAIN + "-checkdiscard class a.Used", "rules.pro:2:1: error: a.Used was not discarded"),
])
def test_a_bad_rule_is_named_and_nothing_is_written(dex, tmp_path, text, message):
    (tmp_path / "rules.pro").write_bytes(text if isinstance(text, bytes) else text.encode())
    done = winnow("optimize", dex, "-o", "out.dex", "--in-process", "--pg-conf", "rules.pro",
                  cwd=tmp_path, status=1)
    assert message in done.stderr and not (tmp_path / "out.dex").exists()


def test_includes_resolve_against_their_file_and_reach_the_depfile(dex, tmp_path):
    folder = tmp_path / "my rules"
    folder.mkdir()
    (folder / "top.pro").write_text("-include sub-rules.pro\n@'more rules.pro'\n-printusage usage.txt\n")
    (folder / "sub-rules.pro").write_text(KEEP_MAIN + "-include top.pro\n-printseeds seeds.txt")
    (folder / "more rules.pro").write_text("-keep class a.Größe\n-printconfiguration")
    done = winnow("optimize", dex, "-o", "out.dex", "--in-process", "--pg-conf", "my rules/top.pro",
                  "--depfile", "out.d", cwd=tmp_path)
    assert names_in(tmp_path / "out.dex") == NOTHING_KEPT | {"a/Größe", "a/Größe.<init>"}
    assert "my\\ rules/sub-rules.pro" in (tmp_path / "out.d").read_text()
    assert "Main: void main()" in (folder / "seeds.txt").read_text().splitlines()
    assert {"a.Idle", "a.Used:", "    int size"} <= set((folder / "usage.txt").read_text().splitlines())
    assert KEEP_MAIN in done.stdout


@pytest.mark.parametrize("name, entry",
                         [("lib.jar", "META-INF/proguard/lib.pro"), ("lib.aar", "proguard.txt"),
                          ("lib.jar", "META-INF/com.android.tools/r8/lib.pro")])
def test_rules_inside_a_library(dex, tmp_path, name, entry):
    library = write_zip(tmp_path / name, {entry: "-keep class a.Größe"})
    assert "a/Größe" in shake(tmp_path, dex, KEEP_MAIN, "--pg-conf", library)["kept"]


def test_an_aar_without_code_has_an_empty_jar(dex, tmp_path):
    empty = write_zip(tmp_path / "empty.jar", {})
    aar = write_zip(tmp_path / "lib.aar",
                    {"classes.jar": empty.read_bytes(), "proguard.txt": "-keep class a.Größe"})
    options = ["--pg-conf", aar, "--pg-conf", empty, "--lib", aar, "--lib", empty]
    assert "a/Größe" in shake(tmp_path, dex, KEEP_MAIN, *options)["kept"]
    assert "holds no dex file" in winnow("optimize", empty, "-o", tmp_path / "out", status=1).stderr


def test_a_merged_library_may_repeat_its_entries(dex, tmp_path):
    jar = write_zip(tmp_path / "lib.jar", {"META-INF/proguard/lib.pro": "-keep class a.Größe"})
    with pytest.warns(UserWarning, match="Duplicate name"), zipfile.ZipFile(jar, "a") as archive:
        archive.writestr("META-INF/proguard/lib.pro", "-keep class a.Idle")
    assert {"a/Größe", "a/Idle"} <= shake(tmp_path, dex, KEEP_MAIN, "--pg-conf", jar, "--lib", jar)["kept"]


def test_renaming_gets_one_note_and_dontshrink_keeps_all(dex, tmp_path):
    report = shake(tmp_path, dex, "-dontshrink -repackageclasses '' -printmapping m.txt -keeppackagenames a")
    assert messages(report).count("does not rename") == 1 and report["kept"] == names_in(dex)


def test_why_gives_the_shortest_chain_and_the_report_each_rule_s_cost(dex, tmp_path):
    report = shake(tmp_path, dex, KEEP_MAIN + "-keep class Gone\n")
    assert [(rule["line"], rule["bytes"] > 0) for rule in report["rules"]] == [(1, True), (2, False)]
    assert [rule["text"] for rule in report["unused_rules"]] == ["-keep class Gone"]
    common = [dex, "--in-process", "--pg-conf", "rules.pro"]
    chain = winnow("why", "a.Used", *common, cwd=tmp_path).stdout
    assert chain.splitlines() == ["a.Used is kept:", f"  rules.pro:1: {KEEP_MAIN.strip()}",
                                  "  -> Main: void main() may run", "  -> a.Used is instantiated"]
    assert winnow("why", "a.Idle", *common, cwd=tmp_path).stdout == "a.Idle is not kept.\n"
    assert "no class or member called" in winnow("why", "a.Nil", *common, cwd=tmp_path, status=1).stderr
    (tmp_path / "rules.pro").write_text(
        KEEP_MAIN + "-whyareyoukeeping class a.Used -checkdiscard class a.Idle")
    assert winnow("optimize", *common, "-o", "out.dex", cwd=tmp_path).stdout == chain


LOG = "Landroid/util/Log;"
TEXTS = "Ljava/lang/String;Ljava/lang/String;"


@pytest.fixture(scope="module")
def guarded():
    return assemble(
        main_class("sget-boolean v1, LFlags;->on:Z", "if-eqz v1, :a", create("ByField"), ":a",
                   "invoke-static {}, LFlags;->level()I", "move-result v1", "if-lez v1, :b",
                   create("ByMethod"), ":b", "sget-boolean v1, LFlags;->OFF:Z", "if-eqz v1, :c",
                   create("ByConstant"), ":c", 'const-string v2, "tag"', "const/4 v3, 3",
                   f"invoke-static {{v2, v3}}, {LOG}->isLoggable(Ljava/lang/String;I)Z", "move-result v1",
                   "if-eqz v1, :d", create("ByLevel"), ":d", f"invoke-static {{v2, v2}}, {LOG}->d({TEXTS})I",
                   f"invoke-static {{v2, v2}}, {LOG}->e({TEXTS})I", create("Logger"),
                   "invoke-virtual {v0}, LLogger;->log()V",
                   "invoke-virtual {v2}, Ljava/lang/Object;->wait()V"),
        class_text("LFlags;", ".field static on:Z", ".field static final OFF:Z = false", ".field static n:I",
                   method_text("level()I", "sget v0, LFlags;->n:I | return v0")),
        plain_class("Logger", empty("log()V")),
        *(plain_class(name) for name in ("ByField", "ByMethod", "ByConstant", "ByLevel")))


@pytest.mark.parametrize("rule, gone", [
    ("", "ByConstant"),
    ("-dontoptimize -assumevalues class Flags { boolean on return false; }", ""),
    ("-keep class Flags { boolean OFF; }", ""),
    ("-keep,allowoptimization class Flags { boolean OFF; }", "ByConstant"),
    ("-assumenosideeffects class Flags { static boolean on return false; }", "ByConstant ByField"),
    ("-assumevalues class Flags { int level() return -5..0; }", "ByConstant ByMethod"),
    ("-assumevalues class Flags { int level() return 0..1; }", "ByConstant"),
    ("-maximumremovedandroidloglevel 2", "ByConstant"),
    ("-maximumremovedandroidloglevel DEBUG", "ByConstant ByLevel"),
])
def test_a_dead_branch_keeps_nothing(guarded, tmp_path, rule, gone):
    kept = shake(tmp_path, guarded, KEEP_MAIN + rule)["kept"]
    assert {"ByField", "ByMethod", "ByConstant", "ByLevel"} - kept == set(gone.split())


def test_logging_goes_but_waiting_stays(guarded, tmp_path):
    report = shake(tmp_path, guarded, KEEP_MAIN + "-assumenosideeffects class Logger { *; }\n"
                                                  "-maximumremovedandroidloglevel 3")
    code = "\n".join(methods_of(disassemble(tmp_path / "out.dex")["Main"])["main"])
    assert "->wait()" in code and "->e(" in code and "Logger;-><init>" in code
    assert "->log()" not in code and "->d(" not in code and "Logger.log" not in report["kept"]
    assert "Object" in messages(report)
