"""An installed winnow, and the example projects that use it."""
import shutil

from support.product import BIN, TESTS, run


def install_build(prefix):
    run("cmake", "--install", BIN.parent, "--prefix", prefix)
    return prefix


def example(name, folder):
    return shutil.copytree(TESTS / "examples" / name, folder / "mon projet é")
