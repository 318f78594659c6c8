"""One job, through each way that there is to call winnow."""
import contextlib
import dataclasses
import hashlib
import json
import os
import subprocess
from pathlib import Path

from support.product import BIN
from support.service import RemoteDaemon, haproxy, make_certificate, write_tokens
from support.timing import time_command


@dataclasses.dataclass
class Job:
    inputs: list
    options: dict = dataclasses.field(default_factory=dict)
    rules: tuple = ()
    libs: tuple = ()

    def arguments(self, output):
        words = ["optimize", *self.inputs, "-o", f"{output}/"]
        for key, value in self.options.items():
            words += [f"--{key.replace('_', '-')}", *[value] * (value is not True)]
        words += [word for path in self.rules for word in ("--pg-conf", path)]
        return list(map(str, words + [word for path in self.libs for word in ("--lib", path)]))


def file_of(path):
    return {"name": path.name, "data": path.read_bytes()}


class Interfaces(contextlib.ExitStack):
    """The servers stay up from job to job, as they do in a build."""

    def __init__(self, folder):
        super().__init__()
        self.tokens = write_tokens(folder)
        certificate = make_certificate(folder, "server")
        os.environ["SSL_CERT_FILE"] = str(certificate)
        self.daemon = self.enter_context(RemoteDaemon(self.tokens))
        self.port, _ = self.enter_context(haproxy(certificate, self.daemon, self.daemon))
        self.rpc = self.enter_context(self.daemon.connect())
        self.worker = self.enter_context(subprocess.Popen(
            [BIN / "winnow", "--persistent_worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            text=True))
        self.digests = {}

    def command(self, job, output, *options):
        time_command([BIN / "winnow", *job.arguments(output), *options])

    def local(self, job, output):
        self.command(job, output, "--no-cache", "--server", self.daemon.address)

    def unchanged(self, job, output):
        self.command(job, output, "--server", self.daemon.address)

    def in_process(self, job, output):
        self.command(job, output, "--in-process")

    def tls(self, job, output):
        self.command(job, output, "--no-cache", "--server", f"tls:localhost:{self.port}", "--token-file",
                     self.tokens)

    def bazel(self, job, output):
        print(json.dumps({"arguments": job.arguments(output)}), file=self.worker.stdin, flush=True)
        response = json.loads(self.worker.stdout.readline())
        assert response["exitCode"] == 0, response

    def library(self, path):
        """Sent once, and by its hash from then on."""
        if path in self.digests:
            return {"name": path.name, "sha256": self.digests[path]}
        self.digests[path] = hashlib.sha256(path.read_bytes()).digest()
        return file_of(path)

    def raw_rpc(self, job, output):
        result = self.rpc.call("optimize", inputs=list(map(file_of, job.inputs)),
                               rules=list(map(file_of, job.rules)), libs=list(map(self.library, job.libs)),
                               options=job.options | {"no_cache": True})
        for file in result["outputs"]:
            Path(output, file["name"]).write_bytes(file["data"])
