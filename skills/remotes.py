"""Naming the remote repository that a workspace follows, and saying where the two stand."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from runtime import jobs, roles, sealing
from runtime.models import Job
from skills.models import Edit, Remote
from skills.repositories import commit_of, repository_of
from skills.repository import is_name
from workspaces.access import Access, Permission
from workspaces.errors import Forbidden, Invalid, NotFound
from workspaces.models import Workspace
from workspaces.text import quoted

KIND = "sync_remote"
MOST_MINUTES = 24 * 60

_PLAIN = re.compile(r"[!-~]{1,2000}")
_STATUS = {
    Edit.State.JUDGING: "is being judged",
    Edit.State.HELD: "is held. Nothing is pushed until it is approved, or mended on the remote",
    Edit.State.REVERTED: "was blocked. Nothing is pushed until it is reverted or mended on the remote",
    Edit.State.REJECTED: "was rejected. Nothing is pushed until it is reverted or mended on the remote",
}


def remote_of(workspace: Workspace) -> Remote | None:
    return Remote.objects.filter(workspace=workspace).select_related("edit", "workspace").first()


def mirror_path(workspace: Workspace) -> Path:
    return repository_of(workspace).path.with_suffix(".mirror")


@transaction.atomic
def configure(
    access: Access, url: str, branch: str = "main", token: str | None = None, push: bool = True, minutes: int = 5
) -> Remote:
    """With no `token` it keeps the stored one, unless that would go somewhere new."""
    access.require(Permission.ADMINISTER)
    if not access.actor.is_instance_admin:
        raise Forbidden("Only an instance admin can set a remote, as it names an address.")
    url, branch = _checked_url(access, url.strip()), branch.strip()
    if not is_name(branch):
        raise Invalid(f"{quoted(branch)} is not a branch that Pawl can follow. Use letters, digits and . _ + - /")
    if token and not _PLAIN.fullmatch(token := token.strip()):
        raise Invalid("A token must be one word of ASCII, or USER:TOKEN.")
    if not 1 <= minutes <= MOST_MINUTES:
        raise Invalid(f"Pawl looks at a remote every 1 to {MOST_MINUTES:,} minutes.")
    old = remote_of(access.workspace)
    sealed = old.sealed_token if old and old.url == url and token is None else sealing.seal(token or "")
    # A new row, so that a sync with the old branch that is still running can record nothing.
    Remote.objects.filter(workspace=access.workspace).exclude(url=url, branch=branch).delete()
    fields = {"url": url, "branch": branch, "sealed_token": sealed, "push": push, "minutes": minutes}
    remote = Remote.objects.update_or_create(fields | {"due_at": timezone.now()}, workspace=access.workspace)[0]
    access.audit("remote.set", f"{remote}{', pushing' * push}{', with a new token' * bool(token)}")
    return remote


@transaction.atomic
def clear(access: Access) -> None:
    access.require(Permission.ADMINISTER)
    if remote := remote_of(access.workspace):
        access.audit("remote.clear", str(remote))
        remote.delete()
        transaction.on_commit(lambda: shutil.rmtree(mirror_path(access.workspace), ignore_errors=True))


def request_sync(access: Access) -> Job:
    access.require(Permission.PROPOSE)
    if remote_of(access.workspace) is None:
        raise NotFound(f"{access.workspace} follows no remote. `pawl remote {access.workspace} URL` sets one.")
    waiting = access.workspace.jobs.filter(kind=KIND, state=Job.State.QUEUED).first()
    return waiting or jobs.enqueue(access, KIND, {}, lane=KIND)


def obstacle(remote: Remote) -> Edit | None:
    """The edit that holds what the remote has and main does not."""
    return remote.edit if remote.edit and remote.edit.state in _STATUS else None


def describe(remote: Remote) -> str:
    if remote.error:
        return f"The last sync failed, and will be tried again. {remote.error}"
    if edit := obstacle(remote):
        return f"Commit {remote.seen[:8]} is {edit}, which {_STATUS[Edit.State(edit.state)]}."
    if remote.synced_at is None or remote.edit or (remote.push and remote.base != commit_of(remote.workspace)):
        return "A sync is due."
    return f"Main holds all that the remote does, as of commit {remote.seen[:8]}."


def _checked_url(access: Access, url: str) -> str:
    if url.startswith(("/", "file:///")) and url.isprintable() and len(url) <= 2000:
        path = Path(unquote(url.removeprefix("file://")) if url.startswith("file:") else url).resolve()
        if path.is_relative_to(Path(settings.PAWL_REPOSITORIES).resolve()):
            raise Invalid(
                "That is one of Pawl's own repositories, which only the gate may change. Give another repository."
            )
        return str(path)
    if not (url.startswith(("https://", "http://")) and _PLAIN.fullmatch(url)):
        raise Invalid("Give an https or http URL, or a full path on the server. For an SSH remote, use its https URL.")
    try:
        roles.check_new_address(access, url)
    except Invalid:
        raise Invalid("The URL needs a host and no credentials. Members see it, so give the token apart.") from None
    if urlsplit(url).query or urlsplit(url).fragment:
        raise Invalid("A repository's URL ends before any ? or #.")
    return url
