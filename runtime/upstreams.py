"""Which of a workspace's settings answers an agent that speaks to a given provider."""

from copy import copy

from runtime import roles, sealing
from runtime.forwarding import Upstream
from runtime.models import ModelRole, ModelSetting
from workspaces.models import Workspace

_PRICES = ("input_price", "output_price", "cache_read_price", "cache_write_price")


class Upstreams:
    """A workspace's settings, read once."""

    def __init__(self, workspace: Workspace) -> None:
        others = {setting.role: setting for setting in roles.in_use(workspace.pk)}
        self.solver = others.pop(ModelRole.SOLVER, None) or roles.default_setting(ModelRole.SOLVER)
        self._settings = [*filter(None, [self.solver]), *others.values()]

    def at(self, provider: str) -> ModelSetting | None:
        """The solver's setting, or another role's, or else an unsaved one for the provider's SDK variables."""
        candidates = [*self._settings, ModelSetting(role=ModelRole.SOLVER, provider=provider)]
        return next((each for each in candidates if each.provider == provider and address_of(each)), None)

    def asking(self, setting: ModelSetting, model: str) -> ModelSetting:
        """An unsaved copy for another model at the same address, at that model's prices if some role has them."""
        other = copy(setting)
        other.pk, other.role, other.model = None, ModelRole.SOLVER, model
        if priced := next((each for each in self._settings if each.identity == other.identity), None):
            for name in _PRICES:
                setattr(other, name, getattr(priced, name))
        return other


def address_of(setting: ModelSetting) -> Upstream | None:
    return Upstream.of(setting.provider, setting.base_url, sealing.unseal(setting.sealed_key))
