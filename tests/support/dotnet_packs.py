"""NuGet packages that publishing needs, made from the SDK so that it works offline."""
from support.android import write_zip
from support.product import cached

# The ReadyToRun compiler comes only from NuGet. This one copies its input, and marks the copy.
CROSSGEN = r"""#!/bin/sh
lines=$(tr -d '"' <"${1#@}")
output=$(echo "$lines" | sed -n 's/^--out://p')
cp "$(echo "$lines" | tail -n 1)" "$output" && printf 'compiled ahead' >>"$output"
"""


def write_package(folder, name, version, files):
    description = (f"<package><metadata><id>{name}</id><version>{version}</version><authors>none</authors>"
                   "<description>For tests</description></metadata></package>")
    write_zip(folder / f"{name}.{version}.nupkg", {f"{name}.nuspec": description, **files}, 0)


def runtime_pack(tools, paths):
    files, listed = {}, []
    for path in paths:
        is_managed = path.suffix == ".dll"
        name = f"runtimes/linux-x64/{f'lib/net{tools.major}.0' if is_managed else 'native'}/{path.name}"
        files[name] = path.read_bytes()
        listed.append(f'<File Type="Managed" Path="{name}" AssemblyName="{path.stem}"/>' if is_managed
                      else f'<File Type="Native" Path="{name}" DropFromSingleFile="true"/>')
    return files | {"data/RuntimeList.xml": f"<FileList>{''.join(listed)}</FileList>"}


def offline_packs(tools):
    """A folder to give as the package source."""
    def build(folder):
        version = tools.framework.name
        runtime = [*tools.framework.glob("*.dll"), *tools.framework.glob("*.so")]
        write_package(folder, "Microsoft.NETCore.App.Runtime.linux-x64", version,
                      runtime_pack(tools, runtime))
        write_package(folder, "Microsoft.AspNetCore.App.Runtime.linux-x64", version, runtime_pack(tools, []))
        write_package(folder, "Microsoft.NETCore.App.Crossgen2.linux-x64", version,
                      {"tools/crossgen2": CROSSGEN})

    return cached(("packs", tools.major, CROSSGEN), build)
