"""Cut a release: version, gate, build, commit, push, deploy, publish.

A failure before the commit undoes every edit. After it, a rerun takes up what is left.
"""

from pathlib import Path

from packaging.version import Version

from . import gate, npm
from .changes import release_files, require_clean, require_only_release_changes
from .check import require_agreement
from .deploy import Deployment
from .errors import ReleaseError
from .files import restored_on_failure
from .git import REMOTE, Git
from .github import GitHub
from .notes import changes_in, release_notes
from .pin import read_pin, require_pin_agreement
from .plan import Stage, commit_subject, plan_release
from .steps import Steps, say
from .workspace import Workspace


class Publication:
    """Publishes one version. The constructor checks the preconditions and changes nothing."""

    def __init__(self, root: Path, wanted: Version | None, steps: Steps) -> None:
        require_pin_agreement(root)
        self._steps = steps
        self._git = Git(root)
        self._github = GitHub(self._git)
        self._workspace = Workspace(root)
        self._plan = plan_release(self._git, self._github, self._workspace, wanted)
        self._artifacts = gate.Artifacts(self._workspace, self._plan.version)
        self._start = self._git.commit_of("HEAD")

    def publish(self, deployment: Deployment | None) -> None:
        plan, run = self._plan, self._steps.run
        if plan.stage is Stage.PUBLISHED and not deployment:
            say(f"{plan.tag} is already published, and nothing has changed since.")
            return
        if plan.stage < Stage.PUBLISHED:
            changes_in(self._git.root, plan.version)  # The notes come last, too late to refuse.
        if deployment:
            deployment.require_libraries(self._workspace)
        self._prepare()
        if plan.stage is Stage.NEW:
            subject = commit_subject(plan.version)
            run(f"commit `{subject}`", self._git.commit, subject, release_files(self._workspace))
        if plan.stage < Stage.PUSHED:
            run(f"push {plan.remote.default_branch} and {plan.tag} to {REMOTE}", self._push)
        if deployment:
            self._deploy(deployment)
        if plan.stage < Stage.PUBLISHED:
            run(f"publish the GitHub release {plan.tag}", self._create_release)

    def _prepare(self) -> None:
        root, plan, run = self._git.root, self._plan, self._steps.run
        edited = [*(root / name for name in release_files(self._workspace)), *self._artifacts.files]
        with restored_on_failure(edited):
            if plan.stage is Stage.NEW:
                what = f"set every version and pin to {plan.version}"
                run(what, self._workspace.set_version, plan.version)
            run("check that the versions agree", require_agreement, root)
            if not self._has_passed_gate():
                run(f"install Magic Context {read_pin(root).version}", npm.install_pinned, root)
                for script in gate.CHECKS:
                    run(f"run {gate.DEV} {script}", gate.run_check, root, script)
            run("build every wheel and sdist, and SHA256SUMS", self._build)

    def _has_passed_gate(self) -> bool:
        # We push a release commit only after the gate. A tag on any other commit proves nothing,
        # and an unpushed commit may have been rebased.
        is_ours = self._git.subject() == commit_subject(self._plan.version)
        return self._plan.stage is Stage.PUBLISHED or (self._plan.stage is Stage.PUSHED and is_ours)

    def _build(self) -> None:
        gate.build(self._artifacts)
        # The gate takes minutes, and an edit made meanwhile would ship without being in the tag.
        if self._git.commit_of("HEAD") != self._start:
            raise ReleaseError("HEAD moved while the gate ran: run this again")
        require_only_release_changes(self._git, self._workspace, "HEAD")

    def _push(self) -> None:
        tag, branch = self._plan.tag, self._plan.remote.default_branch
        require_clean(self._git, f"{tag} must hold exactly what was built")
        self._git.run("tag", "--force", "--annotate", "--message", f"magic-hermes {tag}", tag)
        try:
            self._git.push(f"HEAD:refs/heads/{branch}", f"refs/tags/{tag}")
        except ReleaseError:
            self._git.run("tag", "--delete", tag)  # a rebase onto the remote would strand it
            raise

    def _deploy(self, deployment: Deployment) -> None:
        run = self._steps.run
        run(f"install the wheels into {deployment.venv}", deployment.install, self._artifacts)
        run("check the deployment", deployment.verify, self._artifacts)
        if deployment.smoke:
            run("run magic-hermes doctor there", deployment.run_doctor)

    def _create_release(self) -> None:
        repository, tag = self._github.repository, self._plan.tag
        notes = release_notes(repository, self._artifacts)
        self._github.publish_release(tag, notes, self._artifacts.files)
        say(f"https://github.com/{repository}/releases/tag/{tag}")
