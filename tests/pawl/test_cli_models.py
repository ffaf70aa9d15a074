"""`pawl models` in a workspace that has goldens."""

import json

import pytest

from runtime import roles
from runtime.models import ModelSetting
from skills.models import Edit
from tests.model_server import Failure, ModelServer
from tests.pawl import commands
from tests.scenes import bless, refund, shop_model
from workspaces.errors import PawlError

quick = commands.quick


def test_a_new_solver_is_tested_before_it_is_judged_and_a_new_address_is_not_judged(shop, model_for, quick):
    model_for(shop, shop_model)
    bless(shop, refund(1))

    def change(server, *options):
        return ["models", "shop", "solver", "openai:newer", "--base-url", f"{server.url}/v1", *options]

    with ModelServer(Failure(401, "Who?")) as broken, ModelServer("Hello.", shop_model) as sound:
        with pytest.raises(PawlError, match="Who"):
            quick(*change(broken, "--test"))
        assert (Edit.objects.count(), ModelSetting.objects.get().model) == (0, "scripted")

        assert json.loads(quick(*change(sound, "--test", "--json")))["state"] == "merged"
        assert len(sound.requests) > len(broken.requests) == 1

        quick(*change(broken, "--region", "eu-west-1"))
        assert roles.setting_for(shop.workspace, "solver").identity == ["openai:newer", f"{broken.url}/v1", "eu-west-1"]
        assert Edit.objects.count() == 1
