"""A stand-in for gh, with the flags, replies and exit statuses of its manual.

GitHub's state is github.json in $STANDIN_STATE. A fault named there strikes once:
"before" has no effect, "after" loses only the reply, and "draft" dies between two uploads.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ["STANDIN_STATE"])
STATE = json.loads((FOLDER / "github.json").read_text())
FLAGS = {
    "auth status": "--hostname=",
    "release view": "--repo= --json=",
    "release create": "--repo= --verify-tag --title= --notes-file=",
    "release upload": "--repo= --clobber",
    "release edit": "--repo= --verify-tag --title= --notes-file= --draft=",
    "pr list": "--repo= --state= --head= --limit= --json=",
    "pr create": "--repo= --head= --base= --title= --body-file=",
    "pr edit": "--repo= --body-file=",
    "pr close": "--repo= --comment=",
    "api": "--paginate",
}
OUTAGE = "HTTP 502: Bad Gateway (https://api.github.com/)"


def require_ref(ref, message):
    shown = ["git", "--git-dir", FOLDER / "origin.git", "show-ref", "--quiet", "--verify", ref]
    if subprocess.run(shown, check=False).returncode:
        sys.exit(message)


def auth_status(_):
    if not STATE["logged_in"]:
        sys.exit("You are not logged into any GitHub hosts. To log in, run: gh auth login")
    print("github.com\n  Logged in to github.com")


def api(options):
    path, _, query = options.words[0].partition("?per_page=")
    if path != "repos/cortexkit/magic-context/releases":
        sys.exit("gh: Not Found (HTTP 404)")
    size, releases = min(int(query or 30), 100), STATE["upstream"]
    pages = [releases[start : start + size] for start in range(0, len(releases) or 1, size)]
    for page in pages if options.paginate else pages[:1]:
        print(json.dumps(page), end="")


def find_release(options):
    found = [each for each in STATE["releases"] if each["tagName"] == options.words[0]]
    return found[0] if found else sys.exit("release not found")


def release_view(options):
    release = find_release(options)
    print(json.dumps({field: release[field] for field in options.json.split(",")}))


def release_create(options):
    tag, *files = options.words
    if options.verify_tag:
        require_ref(f"refs/tags/{tag}", f"tag {tag} doesn't exist in the repo {options.repo}")
    if any(each["tagName"] == tag and not each["isDraft"] for each in STATE["releases"]):
        sys.exit("HTTP 422: Validation Failed\nRelease.tag_name already exists")
    release = {"tagName": tag, "isDraft": True, "assets": {}, "repo": options.repo}
    STATE["releases"].append({**release, "body": sys.stdin.read()})
    for file in files:
        upload(STATE["releases"][-1], file, clobber=False)
        if options.fault == "draft":
            sys.exit(OUTAGE)
    STATE["releases"][-1]["isDraft"] = False
    print(f"https://github.com/{options.repo}/releases/tag/{tag}")


def upload(release, file, clobber):
    name = Path(file).name
    if name in release["assets"] and not clobber:
        sys.exit(f"asset under the same name already exists: [{name}]")
    release["assets"][name] = hashlib.sha256(Path(file).read_bytes()).hexdigest()


def release_upload(options):
    for file in options.words[1:]:
        upload(find_release(options), file, options.clobber)


def release_edit(options):
    find_release(options).update(isDraft=options.draft != "false", body=sys.stdin.read())


def pr_list(options):
    states = {"open": ["OPEN"], "closed": ["CLOSED", "MERGED"]}[options.state or "open"]
    found = [
        {field: each[field] for field in options.json.split(",")}
        for each in STATE["pulls"]
        if each["state"] in states and options.head in {None, each["headRefName"]}
    ]
    print(json.dumps(found))


def pr_create(options):
    for branch in (options.head, options.base):
        require_ref(f"refs/heads/{branch}", "pull request create failed: Head sha can't be blank")
    own = [each for each in STATE["pulls"] if not each["isCrossRepository"]]
    if any((each["headRefName"], each["state"]) == (options.head, "OPEN") for each in own):
        sys.exit(f'a pull request for branch "{options.head}" already exists')
    number = len(STATE["pulls"]) + 1
    url = f"https://github.com/{options.repo}/pull/{number}"
    pull = {"number": number, "url": url, "state": "OPEN", "isCrossRepository": False}
    pull.update(headRefName=options.head, baseRefName=options.base, title=options.title)
    STATE["pulls"].append({**pull, "body": sys.stdin.read()})
    print(url)


def pr_edit(options):
    pull = STATE["pulls"][int(options.words[0]) - 1]
    pull["body"] = sys.stdin.read()
    print(pull["url"])


def pr_close(options):
    STATE["pulls"][int(options.words[0]) - 1].update(state="CLOSED", comment=options.comment)


def main(arguments):
    words = 1 if arguments[0] == "api" else 2
    command = " ".join(arguments[:words])
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    for flag in FLAGS[command].split():
        parser.add_argument(flag.rstrip("="), action="store" if "=" in flag else "store_true")
    options = parser.parse_args(arguments[words:])
    options.fault = STATE["faults"].pop(command, None)
    if options.fault != "before":
        globals()[command.replace(" ", "_")](options)
    if options.fault:
        sys.exit(OUTAGE)


try:
    main(sys.argv[1:])
finally:
    (FOLDER / "github.json").write_text(json.dumps(STATE))
