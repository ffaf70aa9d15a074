"""What people say about an edit."""

from django.db import transaction

from skills.models import Comment, Edit
from workspaces.access import Access, Permission
from workspaces.errors import Forbidden, Invalid, TooLarge

CHARACTERS = 10_000
AN_EDIT = 500


@transaction.atomic
def add(access: Access, edit: Edit, text: str) -> Comment:
    access.require(Permission.PROPOSE)
    text = text.replace("\r\n", "\n").strip()
    if not text:
        raise Invalid("The comment is empty. Write something first.")
    if len(text) > CHARACTERS:
        raise TooLarge(f"A comment may hold {CHARACTERS:,} characters. Shorten it, or send it in parts.")
    if edit.comments.count() >= AN_EDIT:
        raise TooLarge(f"An edit takes at most {AN_EDIT} comments. Delete some first.")
    # An agent speaks with its owner's token, and must not pass for them.
    author = str(access.actor) if not access.allows(Permission.REVIEW) else access.actor.name
    access.audit("edit.comment", str(edit))
    return edit.comments.create(user=access.actor.user, author=author, text=text)


@transaction.atomic
def remove(access: Access, comment: Comment) -> None:
    access.require(Permission.REVIEW)
    if comment.user != access.actor.user and not access.allows(Permission.ADMINISTER):
        raise Forbidden("Only its author or an admin can delete a comment.")
    access.audit("edit.uncomment", f"{comment.author}'s, on {comment.edit}")
    comment.delete()
