import subprocess

PIN = "git@github.com:codeo1io/magic-hermes.git"
HTTPS = "https://github.com/codeo1io/magic-hermes.git"
FORK = "git@github.com:someone/magic-hermes.git"


class Repository:
    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, path, origin=PIN):
        path.mkdir()
        repo = cls(path)
        repo.git("init", "--initial-branch=master", "--template=")
        repo.git("commit", "--allow-empty", "--message=Start")
        repo.git("remote", "add", "origin", origin)
        repo.set({"branch.master.remote": "origin", "branch.master.merge": "refs/heads/master"})
        return repo

    @property
    def config(self):
        return self.path / ".git" / "config"

    def git(self, *args):
        command = ["git", "-C", self.path, *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def set(self, settings):
        """Give each key a value, a list of values, or None to unset it."""
        for key, value in settings.items():
            if value is None:
                self.git("config", "--unset-all", key)
                continue
            first, *rest = value if isinstance(value, list) else [value]
            self.git("config", "--replace-all", key, first)
            for extra in rest:
                self.git("config", "--add", key, extra)

    def get(self, key):
        return self.git("config", "--get-all", key).splitlines()

    def suffer_incident(self):
        self.set({"remote.origin.url": HTTPS, "branch.master.remote": HTTPS})

    def worktree(self, branch):
        path = self.path.with_name(branch.replace("/", "-"))
        self.git("worktree", "add", "-b", branch, path)
        return Repository(path)

    def files(self):
        paths = (path for path in self.path.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def drift(report):
    return [facet.id for facet in report.facets if facet.status == "drift"]
