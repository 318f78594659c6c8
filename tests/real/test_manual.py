"""The commands that the manual shows, run on real inputs. Other tests run its build files and programs."""
import os
import re
import shutil

import pytest

from support.android import assemble, class_text, dex_files, with_entries
from support.corpus import corpus
from support.dotnet_sdk import sdk
from support.product import BIN, ROOT, run
from support.service import TOKENS, RemoteDaemon, haproxy, make_certificate, write_tokens

PAGES = [path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
         if "```sh" in path.read_text()]
# These install, set up the machine or the launcher, or are what runs this test.
RUN_BY_OTHER_TESTS = r"\./dev |sudo |cp systemd/|systemctl |WINNOW_CERTIFICATE=|cmake |\(cd build/|make CC="
REMOTE = "tls:winnow.example.com:7700"


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line for line in lines if line and not re.match(f"#|{RUN_BY_OTHER_TESTS}", line)]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("inputs"), sdk(10)
    with_entries(corpus() / "settings/app.apk", folder / "app.apk",
                 {"classes10.dex": assemble(class_text("Lcom/example/Heavy;")).read_bytes()})
    (folder / "classes.dex").write_bytes(dex_files(folder / "app.apk")["classes.dex"])
    (folder / "rules.pro").write_text("-dontwarn **")
    (folder / "App.cs").write_text("public class App { static void Main() {} }")
    (folder / "switches.xml").write_text('<linker><assembly fullname="App"/></linker>')
    (folder / "publish").mkdir()
    for assembly in (tools.compile(folder / "App.dll", folder / "App.cs"),
                     tools.framework / "System.Private.CoreLib.dll"):
        shutil.copy(assembly, folder / "publish")
    (folder / "x.c").write_text("int sum(int *p) { return p[1] + p[2]; }")
    (folder / ".winnow-token").write_text(TOKENS[0])
    (folder / "bin").mkdir()
    for name in ("clang", "llc"):
        (folder / "bin" / name).symlink_to(shutil.which(f"{name}-19"))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.stem)
def test_the_commands_of_a_page(page, inputs, tmp_path):
    folder = shutil.copytree(inputs, tmp_path / "home", symlinks=True)
    certificate, before = make_certificate(tmp_path, "server"), set(folder.rglob("*"))
    with RemoteDaemon(write_tokens(tmp_path)) as daemon, haproxy(certificate, daemon, daemon) as (port, _):
        script = "\n".join(commands_of(page)).replace(REMOTE, f"tls:localhost:{port}")
        assert not re.search(r"(tls|tcp):(?!localhost)", script)
        run("bash", "-euc", script, cwd=folder, env=os.environ | {
            "PATH": f"{BIN}:{folder}/bin:{os.environ['PATH']}", "HOME": str(folder),
            "WINNOW_SERVER": daemon.address, "SSL_CERT_FILE": str(certificate)})
    written = set(folder.rglob("*")) - before
    assert {folder / name for name in re.findall(r"(?:-o|--html) (\S+)", script)} <= written


def test_links_and_options_exist():
    usage = "".join(run(BIN / program, "--help").stdout for program in ("winnow", "winnowd"))
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        text = page.read_text()
        for option in re.findall(r"(?m)^\| `(--[a-z0-9-]+)", text):
            assert option in usage, page
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower(), (page,
                                                                                                   anchor)
