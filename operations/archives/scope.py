"""Which tables make up a workspace. A new model joins by having a foreign key that leads to one."""

from django.apps import apps
from django.db.models import ForeignKey, Model

from operations.archives import tables
from workspaces.models import Workspace

LEFT_OUT = {
    # Ways in, which belong to the install that issued them.
    "workspaces.Token",
    "workspaces.Invitation",
    # A copy must not send them again.
    "operations.Delivery",
}


def exported() -> dict[type[Model], str]:
    """Each model, with the lookup that leads from it to its workspace."""
    return {model: path for model in tables.models_of(apps) if (path := _path(model, frozenset()))}


def _path(model: type[Model], seen: frozenset[type[Model]]) -> str:
    if model is Workspace:
        return "pk"
    if model in seen or model._meta.label in LEFT_OUT:
        return ""
    keys = [field for field in tables.fields_of(model) if isinstance(field, ForeignKey)]
    paths = (
        f"{key.name}__{rest}"
        for key in keys
        if (key.related_model is Workspace or not key.null) and (rest := _path(key.related_model, seen | {model}))
    )
    return min(paths, key=lambda path: path.count("__"), default="")
