"""What a rebuild sends and costs, and how time and memory grow with the input."""
import tempfile
from pathlib import Path

from support.android import assemble, class_text, dex_files, entries_of, write_zip
from support.corpus import corpus
from support.floor import moving_ms
from support.product import BIN, Daemon, run
from support.service import Relay, RemoteDaemon, multiplied_app, write_tokens
from support.timing import median_runs, print_table


def growth(folder):
    def clear():
        (folder / "out.zip").unlink(missing_ok=True)

    rows = []
    for times in (1, 10):
        app = multiplied_app(corpus() / "espresso/dex.zip", folder / "app.zip", times)
        with Daemon("--workers", 2, "--cache", 1024) as daemon:
            command = [BIN / "winnow", "optimize", app, "-o", folder / "out.zip", "--min-api", 26, "--server",
                       daemon.address]
            fresh = median_runs({"": [*command, "--no-cache"]}, 7, clear)[""][0]
            peak = daemon.memory_kib() / 1024
            rows.append([f"espresso, {times} times"
                         if times > 1 else "espresso", app.stat().st_size / 1e6, fresh,
                         peak, median_runs({"": command}, 7, clear)[""][0],
                         min(moving_ms([app], [folder / "out.zip"]) for _ in range(3))])
    print_table("Folding uncompressed dex",
                ["Input", "MB", "ms", "Daemon's MiB", "Unchanged, ms", "Only hashing and writing, ms"], rows)


def rebuilds(folder):
    entries = entries_of(corpus() / "espresso/app.apk")
    loose, tokens, rows = folder / "loose", write_tokens(folder), []
    loose.mkdir()
    for kind, source, is_local in (("APK, remote", folder / "app.apk", False),
                                   ("Folder of dex, local", loose, True)):
        rows.append([kind])
        with RemoteDaemon(tokens) as daemon:
            for edit in ("First", "Another", "Another"):
                entries["classes3.dex"] = assemble(class_text(f"L{edit};")).read_bytes()
                for name, dex in dex_files(write_zip(folder / "app.apk", entries)).items():
                    (loose / name).write_bytes(dex)
                with Relay(daemon, is_local) as relay:
                    run(BIN / "winnow", "optimize", source, "-o", f"{folder}/out/", "--server", relay.address,
                        "--token-file", tokens)
                rows[-1].append(relay.bytes_sent / 1000)
    print_table("Kilobytes sent for espresso", ["Input", "First build", "One small dex changed", "Unchanged"],
                rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch))
        rebuilds(Path(scratch))
