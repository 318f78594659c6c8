"""What stays without any rule naming it, and how what stays is packed."""
import zipfile

import pytest

from support.android import (assemble, check_on_art, class_text, dex_files, disassemble, method_text,
                             sections,
                             write_zip)
from support.product import Daemon, phases, winnow
from support.shaking import (KEEP_MAIN, OBJECT, abstract, constructor, create, definitions, empty, interface,
                             main_class, messages, plain_class, shake)

FIELD_IDS = 4


@pytest.fixture(scope="module")
def library():
    return assemble(f".class public {OBJECT}\n" + empty("<init>()V", "public constructor"),
                    plain_class("lib/Provider", abstract("onCreate()V"), access="public abstract"),
                    interface("lib/Listener", abstract("hear()V")))


def provider(*more):
    return assemble(main_class(create("P"), *more),
                    plain_class("P", empty("onCreate()V"), empty("helper()V"), extends="Llib/Provider;"))


def test_a_callback_stays_with_and_without_its_library(library, tmp_path):
    known = shake(tmp_path, provider(), KEEP_MAIN, "--lib", library)
    assert "P.onCreate" in known["kept"] and "P.helper" not in known["kept"] and not messages(known)
    unknown = shake(tmp_path, provider(), KEEP_MAIN)
    assert {"P.onCreate", "P.helper"} <= unknown["kept"] and "could override" in messages(unknown)


def test_a_library_older_than_the_program_is_not_trusted(library, tmp_path):
    dex = provider("invoke-virtual {v0}, Llib/Provider;->addedLater()V")
    wary = shake(tmp_path, dex, KEEP_MAIN, "--lib", library)
    assert "P.helper" in wary["kept"] and "addedLater" in messages(wary)
    assert "P.helper" not in shake(tmp_path, dex, KEEP_MAIN, "--lib", library, "--trust-lib")["kept"]


def test_a_library_is_indexed_once(library, tmp_path):
    (tmp_path / "rules.pro").write_text(KEEP_MAIN)
    with Daemon() as daemon:
        for indexed in (1, 0):
            winnow("optimize", provider(), "-o", "out.dex", "--pg-conf", "rules.pro", "--lib", library,
                   "--no-cache", "--server", daemon.address, "--report", "report.json", cwd=tmp_path)
            assert f'"libraries_indexed": {indexed}' in (tmp_path / "report.json").read_text()


def test_an_unused_type_does_not_keep_itself(library, tmp_path):
    default = method_text("hear()V", "invoke-interface {p0}, LJ;->other()V | return-void", 1, "public")
    dex = assemble(main_class(), interface("J", default, abstract("other()V"), implements=["Llib/Listener;"]))
    assert shake(tmp_path, dex, KEEP_MAIN, "--lib", library)["kept"] == {"Main", "Main.main"}


def test_dispatch_reaches_only_what_an_object_can_select(tmp_path):
    dex = assemble(
        main_class(create("Leaf"), "invoke-interface {v0}, LI;->run()V", create("Unrelated")),
        interface("I", abstract("run()V")),
        plain_class("Base", empty("run()V")),
        plain_class("Leaf", extends="LBase;", implements=["LI;"]),
        plain_class("Never", empty("run()V"), implements=["LI;"]),
        plain_class("Unrelated", empty("run()V")))
    kept = shake(tmp_path, dex, KEEP_MAIN)["kept"]
    assert {name for name in kept if name.endswith(".run")} == {"I.run", "Base.run"}
    check_on_art(dex, tmp_path / "out.dex")


@pytest.mark.parametrize("extra, rule, expected", [
    ("nop", "", set()),
    (create("Sub"), "", {"AfterTest", "AfterCall"}),
    ("nop", "-keep class Absent", {"AfterTest", "AfterCall"}),
    ("nop", "-keepclassmembers class Absent { void run(); }", {"AfterTest", "AfterCall"}),
    ("const/4 v1, 0 | new-array v0, v1, [LSub;", "-keepnames class Sub", {"AfterTest", "AfterCall"}),
])
def test_code_that_needs_an_object_of_a_class_without_any_is_dead(tmp_path, extra, rule, expected):
    use = method_text("use(Ljava/lang/Object;LAbsent;)V", " | ".join([
        "instance-of v1, p0, LAbsent;", "if-eqz v1, :call", create("AfterTest"), ":call", ":start",
        "invoke-virtual {p1}, LAbsent;->run()V", create("AfterCall"), "return-void", ":end",
        ".catchall {:start .. :end} :end", create("InHandler"), "return-void"]))
    dex = assemble(main_class(extra, "const/4 v1, 0",
                              "invoke-static {v1, v1}, LU;->use(Ljava/lang/Object;LAbsent;)V"),
                   class_text("LU;", use), plain_class("Absent", empty("run()V")),
                   plain_class("Sub", extends="LAbsent;"),
                   *map(plain_class, ["AfterTest", "AfterCall", "InHandler"]))
    kept = shake(tmp_path, dex, KEEP_MAIN + rule)["kept"]
    assert kept & {"AfterTest", "AfterCall", "InHandler"} == expected | {"InHandler"}
    check_on_art(dex, tmp_path / "out.dex")


MAKE_PROXY = ("const/4 v0, 0 | invoke-static {v0, v0, v0}, Ljava/lang/reflect/Proxy;->newProxyInstance("
              "Ljava/lang/ClassLoader;[Ljava/lang/Class;Ljava/lang/reflect/InvocationHandler;)"
              "Ljava/lang/Object;")


@pytest.mark.parametrize("extra, rule, is_live", [
    ("nop", "", False),
    ("const-class v0, LUnrelated;", "", False),
    (create("Implementer"), "", True),
    ("const-class v0, LTested;", "", True),
    ("const-class v0, LBelow;", "", True),
    (MAKE_PROXY, "", True),
    ("const/4 v0, 0 | check-cast v0, LBelow;", "-keepnames interface Below", True),
    ("nop", "-keepnames interface Below", False),
    ("nop", "-keep class Implementer", True),
    ("const-class v0, LImplementer;", "-keepnames class Implementer", True),
])
def test_a_test_for_an_interface_fails_unless_an_object_or_proxy_can_have_it(tmp_path, extra, rule, is_live):
    use = method_text("use(Ljava/lang/Object;)V", " | ".join([
        "instance-of v1, p0, LTested;", "if-eqz v1, :end", create("AfterTest"), ":end", "return-void"]))
    dex = assemble(main_class(extra, "const/4 v1, 0", "invoke-static {v1}, LU;->use(Ljava/lang/Object;)V"),
                   class_text("LU;", use), interface("Tested"), interface("Unrelated"),
                   interface("Between", implements=["LTested;"]),
                   interface("Below", implements=["LBetween;"]),
                   plain_class("Implementer", implements=["LBelow;"]), plain_class("AfterTest"))
    assert ("AfterTest" in shake(tmp_path, dex, KEEP_MAIN + rule, "--full-mode")["kept"]) == is_live
    check_on_art(dex, tmp_path / "out.dex")


def test_only_the_results_that_live_code_uses_are_worked_out(tmp_path):
    def guarded(flag, name):
        return (f"invoke-static {{}}, LF;->{flag}()Z | move-result v1 | if-eqz v1, :end"
                f" | {create(name)} | :end")

    flags = class_text("LF;", method_text("dead()V", guarded("unasked", "Guarded") + " | return-void"),
                       method_text("outer()Z",
                                   "invoke-static {}, LF;->inner()Z | move-result v0 | return v0"),
                       *(method_text(f"{name}()Z", "const/4 v0, 0 | return v0")
                         for name in ("inner", "unasked")))
    report = shake(tmp_path, assemble(main_class(guarded("outer", "Guarded")), flags, plain_class("Guarded")),
                   KEEP_MAIN)
    assert report["kept"] == {"Main", "Main.main"} and report["counters"]["constant_methods"] == 2


def test_reflection_follows_a_name_that_a_method_returns(tmp_path):
    name = method_text("name()Ljava/lang/String;", 'const-string v0, "Named" | return-object v0')
    dex = assemble(main_class("invoke-static {}, LF;->name()Ljava/lang/String;", "move-result-object v0",
                              "invoke-static {v0}, Ljava/lang/Class;->"
                              "forName(Ljava/lang/String;)Ljava/lang/Class;"),
                   class_text("LF;", name), plain_class("Named"))
    assert "Named" in shake(tmp_path, dex, KEEP_MAIN)["kept"]


def test_a_rule_on_a_default_method_reaches_its_companion(tmp_path):
    dex = assemble(interface("I", abstract("run()V")),
                   class_text("LI$-CC;", empty("$default$run(LI;)V", "public static"),
                              empty("make()V", "public static"), empty("other()V", "public static")), api=21)
    kept = shake(tmp_path, dex, "-keep interface I { void run(); static void make(); }")["kept"]
    assert kept == {"I", "I.run", "I$-CC", "I$-CC.$default$run", "I$-CC.make"}


def test_an_unread_field_goes_and_each_stage_is_timed(tmp_path):
    dex = assemble(main_class("const/4 v1, 1", "sput v1, LS;->unread:I", "sput v1, LS;->read:I",
                              "sget v1, LS;->read:I"),
                   class_text("LS;", ".field static unread:I", ".field static read:I"))
    report = shake(tmp_path, dex, KEEP_MAIN)
    assert report["kept"] == {"Main", "Main.main", "S", "S.read"}
    assert "unread" not in disassemble(tmp_path / "out.dex")["Main"]
    [first] = [phase for phase in phases(report["timings"]) if phase["name"] == "round 1"]
    assert [stage["name"] for stage in first["children"]] == [
        "trace", "conditional rules", "deferred annotations", "reflection", "deferred fields"]
    assert first["items"] == sum(stage.get("items", 0) for stage in first["children"]) > 0


def test_natives_and_their_flags_survive(tmp_path):
    flag = ".annotation build Ldalvik/annotation/optimization/FastNative;\n.end annotation"
    dex = assemble(main_class(create("N")),
                   plain_class("N", f".method static native f()V\n{flag}\n.end method"))
    shake(tmp_path, dex, KEEP_MAIN, "--full-mode")
    assert "FastNative" in disassemble(tmp_path / "out.dex")["N"]


def test_providers_follow_their_service(tmp_path):
    dex = assemble(main_class("const-class v0, LUsed;"), interface("Used"), interface("Unused"),
                   plain_class("A", implements=["LUsed;"]), plain_class("B", implements=["LUnused;"]))
    jar = write_zip(tmp_path / "in.jar",
                    {"classes.dex": dex.read_bytes(), "META-INF/services/Used": "A # a\r\n",
                     "META-INF/services/Unused": "B\n"})
    kept = shake(tmp_path, jar, KEEP_MAIN, output="out.jar")["kept"]
    assert kept == {"Main", "Main.main", "Used", "A", "A.<init>"}
    assert zipfile.ZipFile(tmp_path / "out.jar").namelist() == ["classes.dex", "META-INF/services/Used"]


def test_renamed_input_needs_its_mapping(tmp_path):
    marker = method_text("b()V", 'const-string v0, "x" | return-void')
    dex = assemble(class_text("La;", r'.source "~~R8{\"backend\":\"dex\"}"', marker, empty("c()V")))
    (tmp_path / "rules.pro").write_text("-keep class app.Tool { void start(); }")
    refused = winnow("optimize", dex, "-o", "out.dex", "--pg-conf", "rules.pro", "--in-process",
                     cwd=tmp_path, status=1)
    assert "--input-map" in refused.stderr
    (tmp_path / "map.txt").write_text("\ufeffapp.Tool -> a:\r\n# R8\r\n    1:3:void start():7:9 -> b\r\n")
    report = shake(tmp_path, dex, "-keep class app.Tool { void start(); }", "--input-map",
                   tmp_path / "map.txt")
    assert report["kept"] == {"a", "a.b"}


def multidex(path, *files):
    return write_zip(path, {f"classes{number + 1 if number else ''}.dex": dex.read_bytes()
                            for number, dex in enumerate(files)})


def test_the_first_of_two_definitions_stays_the_winner(tmp_path):
    twins = [assemble(plain_class("Twin", empty(f"{name}()V"))) for name in ("first", "second")]
    report = shake(tmp_path, multidex(tmp_path / "in.zip", assemble(main_class()), *twins),
                   "-keep class * { *; }", output="out.zip")
    assert "Twin.first" in report["kept"] and "Twin.second" not in report["kept"]
    assert "Twin" in messages(report) and list(dex_files(tmp_path / "out.zip")) == ["classes.dex"]


@pytest.mark.parametrize("total, files", [(65535, 1), (65536, 2)])
def test_no_file_uses_the_last_field_index(tmp_path, total, files):
    halves = [assemble(class_text(f"L{name};", *(f".field static f{i}:I" for i in range(count))))
              for name, count in (("A", 32768), ("B", total - 32768))]
    shake(tmp_path, multidex(tmp_path / "in.zip", *halves), "-keep class * { *; }", "--min-api", 21,
          output="out.zip")
    counts = [sections(dex)[FIELD_IDS][0] for dex in dex_files(tmp_path / "out.zip").values()]
    assert sum(counts) == total and len(counts) == files


def test_merging_widens_string_loads(tmp_path):
    def loads(name):
        return assemble(class_text(f"L{name};", constructor(), *(method_text(f"m{m}()V", " | ".join(
            [f'const-string v0, "{name}{m}-{i}"' for i in range(100)] + ["return-void"]))
                                                                 for m in range(340))))

    before = multidex(tmp_path / "in.zip", loads("A"), loads("B"))
    shake(tmp_path, before, "-keep class * { *; }", "--min-api", 21, output="out.zip")
    assert list(dex_files(tmp_path / "out.zip")) == ["classes.dex"]
    text = disassemble(tmp_path / "out.zip")["B"]
    assert "const-string/jumbo" in text and text.replace("/jumbo", "") == disassemble(loads("B"))["B"]
    assert definitions(tmp_path / "out.zip") == definitions(before)
    check_on_art(before, tmp_path / "out.zip")


def test_the_main_dex_keeps_its_classes_when_files_fill_up(tmp_path):
    def fields(name, count):
        return class_text(f"L{name};", *(f".field static f{i}:I" for i in range(count)))

    before = multidex(tmp_path / "in.zip", assemble(fields("Y", 30000), fields("Z", 30000)),
                      assemble(fields("A", 30000)))
    shake(tmp_path, before, "-keep class * { *; }", "--min-api", 19, output="out.zip")
    after = dex_files(tmp_path / "out.zip")
    assert b"LY;" in after["classes.dex"] and b"LZ;" in after["classes.dex"] and b"LA;" in after[
        "classes2.dex"]
