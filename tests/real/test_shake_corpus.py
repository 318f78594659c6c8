"""Shaking real programs: they run as before, and what stays is close to what R8 keeps."""
import re

import pytest

from support.android import check_on_art, dex_files
from support.corpus import APPS, PROGRAMS, UNTUNED_APP, corpus, run_workload, shake_options, shrunk_by_r8
from support.product import TESTS, Daemon, optimize, winnow
from support.shaking import definitions

# Classes, methods and dex bytes, as multiples of R8's.
MOST = (1.03, 1.03, 1.05)

# What R8 keeps of the input and winnow does not. All else that only R8 has is of its own making.
EXPLAINED = [
    # The platform has these classes too, and R8 keeps whole a class that a library class extends.
    r"Ljunit/framework/",
    # The superclass of a serializable class that is never instantiated, so never read back.
    r"Lorg/mozilla/javascript/xml/XMLLib;<init>\(",
    # R8 rebinds the call to a common superclass, after which this sibling's override looks called.
    r"Landroidx/core/graphics/TypefaceCompatApi29Impl;findBestInfo\(",
    # Called only after a test for the interface, whose implementers are made only below API 23.
    r"Landroidx/core/graphics/drawable/WrappedDrawable;[gs]etWrappedDrawable\(",
]


@pytest.mark.parametrize("mode", ["compat", "full"])
@pytest.mark.parametrize("name", APPS + PROGRAMS)
def test_beside_r8(tmp_path, name, mode):
    before, after, reference = corpus() / name / "dex.zip", tmp_path / "out.zip", shrunk_by_r8(name, mode)
    optimize(before, after, *shake_options(name, mode), "--pg-conf", TESTS / "corpus/keep/dontoptimize.pro")
    ours, theirs = definitions(after), definitions(reference)
    sizes = [sum(map(len, dex_files(path).values())) for path in (after, reference)]
    ratios = (len(ours[0]) / len(theirs[0]), len(ours[1]) / len(theirs[1]), sizes[0] / sizes[1])
    print(name, mode, "ratios %.3f %.3f %.3f" % ratios)
    assert all(ratio <= most for ratio, most in zip(ratios, MOST))
    original, kept, kept_by_r8 = (set().union(*kinds) for kinds in (definitions(before), ours, theirs))
    assert not [item for item in kept_by_r8 & original - kept if not re.match("|".join(EXPLAINED), item)]


@pytest.mark.parametrize("name", [*APPS, UNTUNED_APP, *PROGRAMS])
def test_on_art(tmp_path, name):
    before, after = corpus() / name / "dex.zip", tmp_path / "out.zip"
    expected = name in PROGRAMS and run_workload(name, before)
    for mode in ("compat", "full"):
        optimize(before, after, *shake_options(name, mode))
        check_on_art(before, after, corpus() / "android.jar")
        assert name not in PROGRAMS or run_workload(name, after) == expected


def test_an_app_comes_out_the_same_everywhere(tmp_path):
    apk, output = corpus() / "espresso/app.apk", tmp_path / "out.apk"
    optimize(apk, output, *shake_options("espresso", "compat"))
    expected = output.read_bytes()
    for workers in (1, 8):
        with Daemon("--workers", workers) as daemon:
            winnow("optimize", apk, "-o", output, *shake_options("espresso", "compat"), "--server",
                   daemon.address)
        assert output.read_bytes() == expected
