"""Each target gives a request with a place for the fuzzer's bytes, and seeds from our own fixtures.

fuzz_engine.c says how the request is read.
"""
import hashlib
import io
import zipfile

import msgpack

from fuzz import android_seeds, dotnet_seeds
from fuzz.android_seeds import dex_fixtures, sample
from support import hexagon
from support.android import code_items
from support.product import TESTS, cached, run

FUZZ = b"FUZZ"
TARGETS = {}


def target(function):
    TARGETS[function.__name__] = function
    return function


def files(named):
    return [{"name": name, "data": data} for name, data in named.items()]


def optimize(inputs, options=None, **lists):
    params = {key: files(named) for key, named in {"inputs": inputs, **lists}.items()}
    return [0, 1, "optimize", [params | {"options": options or {}}]]


def one_method(kind, **params):
    return [0, 1, "optimize_methods", [{"format": kind, "methods": [{"code": FUZZ}], **params}]]


@target
def protocol():
    code = code_items(dex_fixtures()[0])[0]
    digest = {"name": "b", "sha256": hashlib.sha256(sample()).hexdigest()}
    report = {"timings": {"name": "a", "ns": 1, "cpu_ns": 1, "work": 1, "children": []}, "counters": {"a": 1},
              "diagnostics": [{"severity": "note", "file": "a", "message": "b", "line": 1}], "trace": []}
    streams = [
        [[0, 1, "hello", [{"token": "t"}]], [0, 2, "cancel", [{"id": 1}]], [0, 3, "stats", []],
         [2, "n", [1.5, -7]]],
        [[0, 1, "optimize_methods", [{
            "format": "dex", "methods": [{"code": code}], "options": {"passes": ["fold"]},
            "facts": {"fields": [{"index": 1, "value": [0, 9], "pure": True}]}}]]],
        [optimize({"a": sample()}, {"trace": True}, libs={"l": b"library"})] * 2
        + [[0, 2, "optimize", [{"inputs": [digest], "libs": [digest]}]],
           [0, 3, "inspect", [{"inputs": [digest]}]]],
        [[1, 0, None, {"outputs": files({"a": b"b"}), **report}], [1, 0, [4, "missing\n00 a"], None],
         [1, 1, None, {"methods": [{"code": b"c", "offsets": [[0, 1]]}], **report}],
         [2, "error", [3, "bye"]]],
    ]
    return None, [b"".join(map(msgpack.packb, stream)) for stream in streams]


@target
def dex():
    return optimize({"classes.dex": FUZZ}, {"min_api": 26}), [path.read_bytes() for path in dex_fixtures()]


@target
def code_item():
    facts = [{"index": 0, "value": 0, "pure": True}, {"index": 1, "value": [1, 9]}]
    return (one_method("dex", facts={"fields": facts, "methods": facts}),
            [code for path in dex_fixtures() for code in code_items(path)])


@target
def zip_archive():
    seeds = []
    for method, force_zip64 in ((zipfile.ZIP_STORED, False), (zipfile.ZIP_DEFLATED, False),
                                (zipfile.ZIP_STORED, True)):
        seed = io.BytesIO()
        with zipfile.ZipFile(seed, "w", method) as archive:
            for name, data in {"classes.dex": sample(), "META-INF/A.SF": b"s",
                               "lib/x86/a.so": b"ELF"}.items():
                with archive.open(name, "w", force_zip64=force_zip64) as entry:
                    entry.write(data)
        seeds.append(seed.getvalue())
    return optimize({"app.zip": FUZZ}), seeds


def shaken(inputs, options=None, **lists):
    given = {"rules": {"keep.pro": android_seeds.KEEP_ENTRY_POINTS},
             "libs": {"lib.dex": android_seeds.platform()}}
    return optimize(inputs, {"trust_lib": True, **(options or {})}, **(given | lists))


def entries_fuzzed(package, *names):
    """The first name's entry is fuzzed, and all are seeds."""
    return shaken(package | {names[0]: FUZZ}), [package[name] for name in names]


@target
def dex_shaken():
    return (shaken({"classes.dex": FUZZ}, {"explain": True, "with_graph": True, "min_api": 24}),
            [path.read_bytes() for path in (*dex_fixtures(hiddenapi=False), android_seeds.debug_build())])


@target
def rules():
    return shaken({"classes.dex": sample()}, {"explain": True}, rules={"keep.pro": FUZZ}), android_seeds.RULES


@target
def mapping():
    return shaken({"classes.dex": sample()}, input_map={"mapping.txt": FUZZ}), [android_seeds.MAPPING]


@target
def class_file():
    libs = {"lib.jar!lib/Base.class": FUZZ, "lib.dex": android_seeds.platform()}
    return shaken({"classes.dex": android_seeds.heir()}, libs=libs), android_seeds.class_files()


@target
def binary_xml():
    return entries_fuzzed(android_seeds.apk(), "app.apk!AndroidManifest.xml", "app.apk!res/layout/main.xml")


@target
def binary_table():
    return entries_fuzzed(android_seeds.apk(), "app.apk!resources.arsc")


@target
def proto_xml():
    return entries_fuzzed(android_seeds.bundle(), "app.aab!base/manifest/AndroidManifest.xml",
                          "app.aab!base/res/layout/main.xml")


@target
def proto_table():
    return entries_fuzzed(android_seeds.bundle(), "app.aab!base/resources.pb")


@target
def profile():
    profiles = {"app.apk!assets/dexopt/baseline.prof": FUZZ,
                "app.apk!assets/dexopt/baseline.profm": b"prm\x00002\x00"}
    return shaken(android_seeds.apk() | profiles), [android_seeds.profile()]


C_SOURCE = """
struct item { char tag; short size; long long key; int next[4]; } table[9];
extern int visit(int *);
int walk(struct item *at, int n) {
    int *next = at->next + 1, sum = 0;
    while (n-- > 0)
        sum += n & 1 ? visit(next) + next[1] : (next[-1] = table[n].size);
    switch (sum) { case 1: return next[2]; case 2: return at->tag; case 3: return 9; case 5: at->key++; }
    return *next;
}
"""


@target
def mir():
    def build(folder):
        (folder / "walk.c").write_text(C_SOURCE)
        for level in ("-g0", "-g"):
            run(*hexagon.CLANG, level, "-S", "-emit-llvm", "walk.c", cwd=folder)
            hexagon.to_mir(folder / "walk.ll", folder / f"walk{level}.mir")

    compiled = [path.read_bytes() for path in sorted(cached(("mir", C_SOURCE), build).glob("*.mir"))]
    return optimize({"in.mir": FUZZ}), compiled


@target
def mir_function():
    text = (TESTS / "golden/hexagon/folds.txt").read_text().replace("RETURN", hexagon.RETURN)
    cases = (case.splitlines() for case in text.replace("CALL", "J2_call @scramble").split("\n== ")[1:])
    bodies = {name: "\n".join(line[2:] for line in lines if line[0] != "+") for name, *lines in cases}
    return one_method("hexagon"), [hexagon.function(*case).encode() for case in bodies.items()]


FEATURES = {"feature": "On=false", "fold_feature_guards": True, "strip_r2r": True}


@target
def assembly():
    return (optimize({"Sample.exe": FUZZ}, FEATURES),
            [dotnet_seeds.seed(f"{kind}/Sample.exe") for kind in ("plain", "embedded")])


@target
def pdb():
    return (optimize({"Sample.exe": dotnet_seeds.seed("beside/Sample.exe"), "Sample.pdb": FUZZ}, FEATURES),
            [dotnet_seeds.seed("beside/Sample.pdb")])


@target
def substitutions():
    return (optimize({"Sample.exe": dotnet_seeds.seed("plain/Sample.exe")}, FEATURES,
                     substitutions={"s.xml": FUZZ}),
            [dotnet_seeds.SUBSTITUTIONS])


@target
def cil_body():
    request = one_method("cil", facts=dotnet_seeds.BODY_FACTS)
    request[3][0]["methods"][0] |= {"signature": b"\x00\x01\x08\x08", "locals": b"\x07\x03\x08\x0a\x1c"}
    return request, dotnet_seeds.BODIES
