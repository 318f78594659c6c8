"""zlib, xxhash, Lua, stb and SQLite from Debian's source packages, compiled for Hexagon."""
import functools
import hashlib
import shutil

from support.debian import unpack_sources
from support.hexagon import CLANG, LLC_FLAGS, in_parallel, llc, to_mir
from support.product import downloaded, run

PACKAGES = {"zlib": "zlib", "xxhash": "xxhash", "lua": "lua5.4", "stb": "libstb", "sqlite": "sqlite3"}
PROJECTS = list(PACKAGES)
LIBC = ["-nostdlibinc", "-isystem", "/usr/include/newlib", "-D__IEEE_LITTLE_ENDIAN", "-w"]
DEFINES = {
    "zlib": ["-DHAVE_UNISTD_H"],
    "sqlite": ["-DSQLITE_OS_OTHER", "-DSQLITE_THREADSAFE=0", "-DSQLITE_TEMP_STORE=3"],
    "stb": ["-DSTBI_NO_THREAD_LOCALS", "-include", "string.h"],
    "lua": ["-D_JBLEN=16", "-D_JBTYPE=long long"],
}
STB_LIBRARIES = ["image", "image_write", "image_resize", "truetype", "rect_pack", "sprintf", "ds", "dxt"]
# llc takes longer to print each function of a larger module.
SQLITE_PARTS = 6


def kept(name, recipe, build):
    """The folder that build(folder) filled for this recipe, shared by all checkouts."""
    def create(folder):
        folder.mkdir()
        build(folder)

    return downloaded(f"hexagon/{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}", create)


def fetch_sources(folder):
    apt = folder / "apt"
    unpack_sources(apt, PACKAGES.values(), run)
    for project, package in PACKAGES.items():
        next(apt.glob(f"{package}-*/")).rename(folder / project)
    shutil.rmtree(apt)
    run("./configure", "--disable-tcl", cwd=folder / "sqlite")
    run("make", "sqlite3.c", cwd=folder / "sqlite")
    (folder / "lua/src/lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH "hexagon"\n')
    for name in STB_LIBRARIES:
        (folder / f"stb/unit_{name}.c").write_text(
            f'#define STB_{name.upper()}_IMPLEMENTATION\n#include "stb_{name}.h"\n')


@functools.cache
def sources(project):
    folder = kept("sources", (PACKAGES, STB_LIBRARIES), fetch_sources) / project
    return folder / "src" if project == "lua" else folder


def units(project):
    pattern = {"xxhash": "xxhash.c", "stb": "unit_*.c", "sqlite": "sqlite3.c"}.get(project, "*.c")
    return sorted(path for path in sources(project).glob(pattern) if path.stem not in ("lua", "luac"))


def compiler_flags(project):
    return [*LIBC, *DEFINES.get(project, []), f"-I{sources(project)}"]


@functools.cache
def ir_files(project, *options):
    """LLVM IR for each unit. `options` are clang's."""
    command = [*CLANG, *compiler_flags(project), *options, "-S", "-emit-llvm"]

    def build(folder):
        in_parallel(lambda unit: run(*command, unit, "-o", folder / f"{unit.stem}.ll"), units(project))
        if project == "sqlite":
            run("llvm-split-19", f"-j{SQLITE_PARTS}", "-o", "part", "sqlite3.ll", cwd=folder)
            (folder / "sqlite3.ll").unlink()
            for part in range(SQLITE_PARTS):
                run("llvm-dis-19", f"part{part}", "-o", f"part{part}.ll", cwd=folder)

    return sorted(kept(f"{project}-ir", command, build).glob("*.ll"))


@functools.cache
def mir_files(project, *options, llvm=19):
    """What llc prints for each unit, just before its own address-mode pass."""
    inputs = ir_files(project, *options)
    # llc cannot read back what it prints for two variables that share a stack slot.
    extra = ["-relocation-model=pic"] * ("-fPIC" in options) + ["-no-stack-coloring"] * ("-g" in options)

    def build(folder):
        in_parallel(lambda ir: to_mir(ir, folder / f"{ir.stem}.mir", *extra, llvm=llvm), inputs)

    return sorted(kept(f"{project}-mir{llvm}", (inputs, LLC_FLAGS + extra), build).glob("*.mir"))


@functools.cache
def llvm_results(project):
    """A folder with, for each unit, a straight build (.o) and what LLVM's pass makes of it (.mir)."""
    def build(folder):
        in_parallel(lambda ir: llc(ir, "-filetype=obj", "-o", folder / f"{ir.stem}.o"), ir_files(project))
        in_parallel(lambda mir: llc(mir, "-run-pass=amode-opt", "-o", folder / mir.name), mir_files(project))

    return kept(f"{project}-llvm", mir_files(project), build)
