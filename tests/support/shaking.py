"""Small classes to shake, and what dexdump finds in the result."""
import re
import subprocess

from support.android import class_text, method_text
from support.product import optimize

OBJECT = "Ljava/lang/Object;"


def constructor(extends=OBJECT):
    return method_text("<init>()V", f"invoke-direct {{p0}}, {extends}-><init>()V | return-void", 1,
                       "public constructor")


def empty(signature, access="public"):
    return method_text(signature, "return-void", 8, access)


def plain_class(name, *members, extends=OBJECT, implements=(), access="public"):
    return class_text(f"L{name};", *(f".implements {interface}" for interface in implements),
                      constructor(extends), *members, extends=extends, access=access)


def interface(name, *members, implements=()):
    return class_text(f"L{name};", *(f".implements {other}" for other in implements), *members,
                      access="public interface abstract")


def abstract(signature):
    return f".method public abstract {signature}\n.end method"


def create(name):
    return f"new-instance v0, L{name}; | invoke-direct {{v0}}, L{name};-><init>()V"


def main_class(*lines):
    return class_text("LMain;", method_text("main()V", " | ".join([*lines, "return-void"])))


KEEP_MAIN = "-keep class Main { static void main(); }\n"


def definitions(path):
    """The classes ("La/B;"), methods ("La/B;m()V") and fields ("La/B;f:I") that dexdump lists."""
    text = subprocess.run(["dexdump", path], capture_output=True, check=True).stdout.decode(errors="replace")
    members = re.findall(r": \(in (.*)\)\n +name +: '(.*)'\n +type +: '(.*)'", text)
    return (set(re.findall(r"Class descriptor +: '(.*)'", text)),
            {holder + name + shape for holder, name, shape in members if shape[0] == "("},
            {f"{holder}{name}:{shape}" for holder, name, shape in members if shape[0] != "("})


def names_in(path):
    """As "a/B" and "a/B.member"."""
    return {re.sub(r"[(:].*", "", item[1:]).replace(";", ".").rstrip(".")
            for kind in definitions(path) for item in kind}


def shake(folder, inputs, rules, *options, output="out.dex"):
    """The report, with the names that are left under "kept"."""
    (folder / "rules.pro").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
    report = optimize(inputs, folder / output, "--pg-conf", folder / "rules.pro", *options)
    return report | {"kept": names_in(folder / output)}


def messages(report):
    return "\n".join(diagnostic["message"] for diagnostic in report["diagnostics"])


DEBUG_MARKER = class_text("LMarker;", r'.source "~~D8{\"compilation-mode\":\"debug\"}"')
