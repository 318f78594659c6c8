"""Each example builds offline, rests on a second run, follows its includes, and shows errors."""
import os
import time

import pytest

from support.android import assemble, dex_files, keystore, with_entries, write_zip
from support.conda import install
from support.corpus import corpus
from support.dotnet_packs import offline_packs
from support.dotnet_sdk import sdk
from support.installed import example, install_build
from support.product import run
from support.shaking import names_in, plain_class

INCLUDED = "more règles.pro"
NAMED_BY_MANIFEST = "io/appium/settings/Settings"
BAD_RULE = f"{INCLUDED}:2:1: error: unknown directive -kep"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = install_build(tmp_path_factory.mktemp("préfixe à part"))
    yield prefix
    run(prefix / "bin/winnow", "stop")


@pytest.fixture(autouse=True)
def utf8(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def edit(path, text):
    """Some tools compare times only to a tick of the file system's clock."""
    time.sleep(0.05)
    path.write_text(text)


def write_app(folder):
    """A real app with three more classes, and rules.pro, which includes the file that keeps First."""
    apk, dex = corpus() / "settings/app.apk", assemble(*map(plain_class, ["First", "Second", "OfLibrary"]))
    with_entries(apk, folder / "app.apk", {f"classes{len(dex_files(apk)) + 1}.dex": dex.read_bytes()})
    (folder / "rules.pro").write_text(f"-include '{INCLUDED}'\n")
    (folder / INCLUDED).write_text("-keep class First\n")


def check_android_build(project, build, output, error=BAD_RULE):
    """`build` takes the exit status to expect."""
    write_app(project)
    build(0)
    assert names_in(output) & {NAMED_BY_MANIFEST, "First", "Second"} == {NAMED_BY_MANIFEST, "First"}
    written = output.stat().st_mtime_ns
    build(0)
    assert output.stat().st_mtime_ns == written
    edit(project / INCLUDED, "-keep class Second\n")
    build(0)
    assert names_in(output) & {"First", "Second"} == {"Second"}
    edit(project / INCLUDED, "\n-kep class First\n")
    failed = build(None)
    assert failed.returncode and error in failed.stdout + failed.stderr
    edit(project / INCLUDED, "-keep class First\n")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake(prefix, tmp_path, generator):
    project = example("cmake", tmp_path)
    write_app(project)
    run("cmake", "-S", project, "-B", project / "build", "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}")
    check_android_build(project, lambda status: run("cmake", "--build", project / "build", status=status),
                        project / "build/small.apk")


def test_bazel(prefix, tmp_path):
    # Bazel refuses a workspace with a space in its path; the files and the prefix still have some.
    home, project = install("bazel", "6.5.0"), example("bazel", tmp_path).rename(tmp_path / "workspace")
    (project / "WORKSPACE").write_text(
        f'local_repository(name = "winnow", path = "{prefix}/share/winnow/bazel")')
    environment = os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}", "CONDA_PREFIX": str(home),
                                "JAVA_HOME": f"{home}/lib/jvm"}

    def bazel(*arguments, status=0):
        return run(home / "bin/bazel", f"--output_user_root={tmp_path}/root", *arguments,
                   cwd=project, env=environment, status=status)

    def build(status, *options):
        return bazel("build", ":small", f"--action_env=LD_LIBRARY_PATH={home}/lib", "--worker_sandboxing",
                     "--experimental_worker_multiplex_sandboxing", *options, status=status)

    try:
        output = project / "bazel-bin/small.apk"
        check_android_build(project, build, output)
        assert "1 worker" in build(0).stderr
        by_worker = output.read_bytes()
        bazel("clean")
        assert "-sandbox" in build(0,
                                   "--strategy=Winnow=sandboxed").stderr and output.read_bytes() == by_worker
    finally:
        bazel("shutdown")


def test_gradle(prefix, tmp_path):
    home, project = install("gradle", "9.3.1", "--no-deps"), example("gradle", tmp_path)
    (project / "keys").write_bytes(keystore().read_bytes())
    write_zip(project / "library.aar", {"proguard.txt": "-keep class OfLibrary"})

    def gradle(*arguments, status=0):
        return run(home / "bin/gradle", "--offline", "--console=plain", "-g", tmp_path / "home", *arguments,
                   cwd=project, env=os.environ | {"STORE_PASSWORD": "winnow"}, status=status)

    def build(status):
        return gradle("winnow", "--build-cache", "--configuration-cache", f"-PwinnowPrefix={prefix}",
                      status=status)

    try:
        output = project / "build/small.apk"
        check_android_build(project, build, output)
        assert ":winnow FROM-CACHE" in build(0).stdout
        assert "OfLibrary" in names_in(output)
        run("apksigner", "verify", output)
    finally:
        gradle("--stop")


LOGGED = "text for the log".encode("utf-16-le")


def publish(project, tools, prefix, level, *options, status=0):
    """With a level, first writes the substitution that makes the program print it."""
    if level:
        edit(project / "more règles.xml", f"""<linker><assembly fullname="App"><type fullname="Program">
<method signature="System.Int32 Level()" body="stub" value="{level}"/>
<method signature="System.Void Gone()" body="stub"/></type></assembly></linker>""")
    return run(tools.dotnet, "publish", "-o", "published", "--disable-build-servers",
               f"-p:WinnowPrefix={prefix}", *options, cwd=project, status=status,
               env=os.environ | {"DOTNET_CLI_HOME": str(project.parent),
                                 "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false"}).stdout


def test_msbuild(prefix, tmp_path):
    project, tools = example("msbuild", tmp_path), sdk(10)
    output = project / "published/App.dll"

    def build(level, status=0):
        return publish(project, tools, prefix, level, "--source", tmp_path, status=status)

    assert "more règles.xml(3,1): warning WINNOW0:" in build(7)
    compiled, rewritten = (project / f"obj/Release/net10.0/{name}App.dll" for name in ("", "winnow/out/"))
    assert LOGGED in compiled.read_bytes() and LOGGED not in output.read_bytes()
    assert output.with_suffix(".pdb").read_bytes() == rewritten.with_suffix(".pdb").read_bytes()
    assert run(tools.dotnet, output).stdout == "7\n"
    written = rewritten.stat().st_mtime_ns
    build(None)
    assert rewritten.stat().st_mtime_ns == written
    build(8)
    assert run(tools.dotnet, output).stdout == "8\n"
    assert "more règles.xml(2,1): error WINNOW1:" in build("many", status=1)


@pytest.mark.parametrize("trimmed", ["false", "true"])
def test_msbuild_between_trimming_and_bundling(prefix, tmp_path, trimmed):
    """Of the two SDKs, only the older has ILLink with it."""
    project, tools = example("msbuild", tmp_path), sdk(7)
    (project / "App.csproj").write_text((project / "App.csproj").read_text().replace("net10", "net7"))
    (project / "Attribute.cs").write_text(
        "namespace System.Diagnostics.CodeAnalysis; class FeatureSwitchDefinitionAttribute : Attribute"
        " { public FeatureSwitchDefinitionAttribute(string name) {} }")
    steps = project / "obj/Release/net7.0/linux-x64"
    for level in (7, 8):
        publish(project, tools, prefix, level, "--source", offline_packs(tools), "-c", "Release", "-r",
                "linux-x64", "--self-contained", f"-p:PublishTrimmed={trimmed}", "-p:PublishReadyToRun=true",
                "-p:PublishReadyToRunComposite=false", "-p:PublishSingleFile=true",
                "-p:InvariantGlobalization=true")
        bundle, rewritten = project / "published/App", (steps / "winnow/out/App.dll").read_bytes()
        assert rewritten + b"compiled ahead" in bundle.read_bytes() and LOGGED not in rewritten
        assert run(bundle).stdout == f"{level}\n"
    core = (steps / "winnow/out/System.Private.CoreLib.dll").stat().st_size
    assert (core < (tools.framework / "System.Private.CoreLib.dll").stat().st_size / 2) == (trimmed == "true")
