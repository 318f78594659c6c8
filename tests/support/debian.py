"""Debian's source packages."""
import re
from pathlib import Path


def unpack_sources(folder, packages, run):
    """Into `folder`, using a private deb-src copy of the machine's source lists."""
    for part in ("parts", "lists/partial", "cache"):
        (folder / part).mkdir(parents=True)
    for pattern in ("sources.list", "sources.list.d/*.list", "sources.list.d/*.sources"):
        for path in Path("/etc/apt").glob(pattern):
            text = re.sub(r"(?m)^(Types: *)?deb( deb-src$)?(?=\s)", r"\1deb-src", path.read_text())
            (folder / "parts" / path.name).write_text(text)
    get = ["apt-get", "-o", "Dir::Etc::SourceList=/dev/null", "-o", f"Dir::Cache={folder}/cache",
           "-o", f"Dir::Etc::SourceParts={folder}/parts", "-o", f"Dir::State::Lists={folder}/lists"]
    run(*get, "update")
    run(*get, "source", *packages, cwd=folder)
