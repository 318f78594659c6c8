"""Shaking's counted work grows in step with the program and its rules."""
import pytest

from support.android import assemble, method_text
from support.product import assert_linear
from support.shaking import KEEP_MAIN, abstract, create, empty, interface, main_class, plain_class, shake


def with_adapters(n):
    return [main_class(*(create(f"m/C{i}") for i in range(n))),
            *(plain_class(f"m/C{i}") for i in range(n)),
            *(plain_class(f"g/C{i}_Adapter", f".field f:Lm/C{i};") for i in range(n))]


def a_condition_each(n, folder):
    for i in range(n):
        (folder / f"{i}.pro").write_text(f"-if class m.C{i}\n-keep class g.C{i}_Adapter")
    return with_adapters(n), "".join(f"-include {i}.pro\n" for i in range(n)), f"g/C{n - 1}_Adapter"


def one_condition_for_all(n, folder):
    return with_adapters(n), "-if class m.* -keep class g.<1>_Adapter", f"g/C{n - 1}_Adapter"


def match_as_a_field_type(n, folder):
    return with_adapters(
        n), "-if class ** -keepclasseswithmembers class ** { <1> *; }", f"g/C{n - 1}_Adapter.f"


def chain_of_conditions(n, folder):
    rules = "".join(f"-if class g.C{i}_Adapter -keep class g.C{i + 1}_Adapter\n"
                    for i in reversed(range(n - 1)))
    return with_adapters(n), rules + "-keep class g.C0_Adapter", f"g/C{n - 1}_Adapter"


def deep_hierarchy(n, folder):
    classes = [plain_class(f"D{i}", empty(f"own{i}()V"), empty("all()V"),
                           extends=f"LD{i - 1};" if i else "Ljava/lang/Object;") for i in range(n)]
    calls = [f"{create(f'D{i}')} | invoke-virtual {{v0}}, LD{i};->all()V | "
             f"invoke-virtual {{v0}}, LD{n - 1};->own{i}()V" for i in range(n)]
    return [main_class(*calls), *classes], "-keepclassmembers class * extends D0 { int x; }", f"D{n - 1}.all"


def wide_interface(n, folder):
    def implementer(i):
        body = f"{create(f'W{(i + 1) % n}')} | invoke-interface {{v0}}, LI;->run()V | return-void"
        return plain_class(f"W{i}", method_text("run()V", body, 2, "public"), implements=["LI;"])

    return [main_class(create("W0"), "invoke-interface {v0}, LI;->run()V"),
            interface("I", abstract("run()V")),
            *map(implementer, range(n))], "", f"W{n - 1}.run"


def chain_of_waiting_methods(n, folder):
    def link(i):
        body = (f"invoke-static {{}}, LK{i};->on()Z | move-result v0 | if-eqz v0, :end"
                f" | invoke-static {{}}, LK{(i + 1) % n};->next()V | :end | return-void")
        return plain_class(f"K{i}", method_text("next()V", body),
                           method_text("on()Z", "const/4 v0, 1 | return v0"))

    return [main_class("invoke-static {}, LK0;->next()V"), *map(link, range(n))], "", f"K{n - 1}.next"


@pytest.mark.parametrize("shape", [a_condition_each, one_condition_for_all, match_as_a_field_type,
                                   chain_of_conditions, deep_hierarchy, wide_interface,
                                   chain_of_waiting_methods])
def test_work_is_linear(tmp_path, shape):
    reports = []
    for n in (250, 2000):
        classes, rules, last = shape(n, tmp_path)
        reports.append(shake(tmp_path, assemble(*classes), KEEP_MAIN + rules))
        assert last in reports[-1]["kept"]
    print("ratio", reports[1]["timings"]["work"] / reports[0]["timings"]["work"])
    assert_linear(*reports)
