"""A stand-in for npm's `view`, `install` and `pack`, with the replies of its manual.

The registry is npm.json in $STANDIN_STATE: the schema fence of each version that it has.
"""

import argparse
import json
import os
import sys
from pathlib import Path

FILE = Path(os.environ["STANDIN_STATE"]) / "npm.json"
STATE = json.loads(FILE.read_text())


def package_files(name, version):
    if version not in STATE["versions"]:
        sys.exit(f"npm error code E404\nnpm error 404 No match found for version {version}")
    fence = STATE["versions"][version]
    return {
        "package.json": json.dumps({"name": name, "version": version}),
        "dist/index.js": 'import "./index-a1b2.js";\n',
        "dist/index-a1b2.js": f"var LATEST_SUPPORTED_VERSION = {fence};\n" if fence else "",
    }


def view(options):
    name, version = options.words[0].rsplit("@", 1)
    if STATE["views_until_visible"]:
        STATE["views_until_visible"] -= 1
        return  # as npm before 8.13 answers for a missing version
    print(json.loads(package_files(name, version)["package.json"])[options.words[1]])


def install(options):
    prefix = Path(options.prefix)
    wanted = json.loads((prefix / "package.json").read_text(encoding="utf-8-sig"))["dependencies"]
    [(name, version)] = wanted.items()
    files = package_files(name, STATE.get("installs_instead", version))
    packages = {"": {"dependencies": wanted}, f"node_modules/{name}": {"version": version}}
    lock = {"name": "written-by-npm", "lockfileVersion": 3, "packages": packages}
    (prefix / "package-lock.json").write_text(json.dumps(lock, indent=2) + "\n")
    # As npm does, it believes its inventory, and updates that even when it installs nothing.
    inventory = prefix / "node_modules/.package-lock.json"
    looks_current = inventory.exists() and inventory.read_text() == version
    for file, text in {} if options.package_lock_only or looks_current else files.items():
        path = prefix / "node_modules" / name / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    if inventory.parent.exists():
        inventory.write_text(version)
    if STATE.pop("install_fails", False):
        sys.exit("npm error code ECONNRESET")
    print("added 1 package in 1s")


def pack(options):
    import io
    import tarfile

    name, version = options.words[0].rsplit("@", 1)
    tarball = f"{name.lstrip('@').replace('/', '-')}-{version}.tgz"
    with tarfile.open(Path(options.pack_destination) / tarball, "w:gz") as archive:
        for file, text in package_files(name, version).items():
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    print(tarball)


parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("words", nargs="*")
parser.add_argument("--prefix", default=".")
parser.add_argument("--pack-destination", default=".")
for switch in ("package-lock-only", "ignore-scripts", "prefer-online", "no-audit", "no-fund"):
    parser.add_argument(f"--{switch}", action="store_true")
try:
    {"view": view, "install": install, "pack": pack}[sys.argv[1]](parser.parse_args(sys.argv[2:]))
finally:
    FILE.write_text(json.dumps(STATE))
