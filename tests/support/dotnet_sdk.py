"""The .NET SDKs from conda-forge: Roslyn, the framework, CoreCLR and ILLink."""
import functools
import json
import os
import shutil
from pathlib import Path

from support.conda import install
from support.product import TESTS, cached, run

VERSIONS = {7: "7.0.410", 10: "10.0.401"}
EVENTS_OFF = "System.Diagnostics.Tracing.EventSource.IsSupported=false"
INVARIANT = "System.Globalization.Invariant=true"
RESOURCE_KEYS = "System.Resources.UseSystemResourceKeys=true"

os.environ.update(DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1",
                  DOTNET_EnableDiagnostics="0")


class Sdk:
    def __init__(self, major):
        self.major = major
        self.root = install("dotnet-sdk", VERSIONS[major]) / "lib/dotnet"
        self.dotnet = self.root / "dotnet"
        tools = self.root / "sdk" / VERSIONS[major]
        self.roslyn = tools / "Roslyn/bincore"
        self.illink = tools / "Sdks/Microsoft.NET.ILLink.Tasks/tools/net7.0"
        [self.framework] = self.root.glob("shared/Microsoft.NETCore.App/*")
        [self.references] = self.root.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*")

    def compiler_arguments(self, output, *arguments):
        target = "exe" if output.suffix == ".exe" else "library"
        return [
            "-nologo", "-noconfig", "-deterministic", "-unsafe", "-warn:0", f"-target:{target}",
            f"-out:{output}", *(f"-r:{path}" for path in sorted(self.references.glob("*.dll"))), *arguments
        ]

    def compile(self, output, *arguments):
        run(self.dotnet, self.roslyn / "csc.dll", *self.compiler_arguments(output, *arguments))
        self.configure(output)
        return output

    def configure(self, program):
        options = {"framework": {"name": "Microsoft.NETCore.App", "version": self.framework.name}}
        program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))

    def run(self, program, *arguments, **options):
        self.configure(program)
        return run(self.dotnet, program, *arguments, **options).stdout

    def tool(self, name, *arguments):
        """One of tests/oracles/dotnet, built for this SDK."""
        source = TESTS / "oracles/dotnet" / f"{Path(name).stem}.cs"
        return cached((self.major, source.read_text()),
                      lambda folder: self.compile(folder / name, "-O", source, *arguments)) / name

    def host_for(self, framework, folder):
        """A `dotnet` that runs programs on this copy of the framework."""
        shutil.copytree(self.root / "host", folder / "host")
        shutil.copytree(framework, folder / "shared/Microsoft.NETCore.App" / self.framework.name,
                        copy_function=os.link)
        return Path(shutil.copy(self.dotnet, folder))

    def illink_command(self, program, output, *arguments):
        return [
            self.dotnet, self.illink / "illink.dll", "-a", program, "entrypoint", "-d", self.framework,
            "--trim-mode", "skip", "--action", "skip", "--action", "link", program.stem, "-out", output,
            *arguments
        ]

    def illink_optimizer_command(self, counts, *features, folder=None):
        """Runs only ILLink's optimizer, on the framework or a folder. It counts if `counts` names a file."""
        folder = folder or self.framework
        step = self.tool("IllinkStep.dll", f"-r:{self.illink}/illink.dll", f"-r:{self.illink}/Mono.Cecil.dll")
        return [
            self.dotnet, self.illink / "illink.dll", "-a", self.framework / "System.Private.CoreLib.dll",
            "library", "-d", self.framework, "-d", folder, "--trim-mode", "link", "--action", "link",
            "--custom-step", f"-MarkStep:IllinkStep,{step}", "--custom-data", f"framework={folder}",
            *(["--custom-data", f"counts={counts}"] if counts else []),
            *(word for feature in features for word in ("--feature", *feature.split("=")))
        ]

    def removed_instructions(self, output, counts):
        """By winnow and by ILLink. Nops and the bodies that are substituted count for neither."""
        def read(lines):
            return {
                tuple(words[:2]): (int(words[2]), int(words[3]))
                for words in map(str.split, lines.splitlines())
            }
        ours = read(self.run(self.tool("Compare.exe"), "list", self.framework, output))
        theirs = read(counts.read_text())
        substituted = {method for method, (_, after) in theirs.items() if after < 0}
        return [sum(before - after for method, (before, after) in side.items() if method not in substituted)
                for side in (ours, theirs)]


sdk = functools.cache(Sdk)


def feature_options(*features):
    return [word for feature in features for word in ("--feature", feature)]
