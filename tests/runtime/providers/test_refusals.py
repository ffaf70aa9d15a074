from dataclasses import replace

from runtime.chat import ToolSpec
from tests.model_server import Failure

NO_TEMPERATURE = Failure(400, "`temperature` is deprecated for this model.")


def sampling(model):
    return [body.get("inferenceConfig", body).keys() & {"temperature", "top_p", "topP"} for body in model.bodies]


def test_refused_sampling_settings_are_dropped_for_that_model_from_then_on(serve, provider):
    model = serve(provider, NO_TEMPERATURE, Failure(400, "This model doesn't support the topP field."), "Yes")
    assert [model.ask(temperature=0, top_p=0.9).message.content for _ in range(2)] == ["Yes", "Yes"]
    replace(model, endpoint=replace(model.endpoint, model="another")).ask(temperature=0, top_p=0.9)
    assert list(map(len, sampling(model))) == [2, 1, 0, 0, 2]


def test_a_model_that_takes_one_of_the_two_keeps_temperature(serve):
    model = serve("anthropic", Failure(400, "`temperature` and `top_p` cannot both be specified"), "Yes")
    model.ask(temperature=0, top_p=0.9)
    assert sampling(model)[-1] == {"temperature"}


def test_the_token_limit_is_renamed_not_dropped(serve):
    refusal = Failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    model = serve("openai", refusal, "Yes")
    model.ask(max_tokens=50)
    model.ask(max_tokens=60)
    limits = [(body.get("max_tokens"), body.get("max_completion_tokens")) for body in model.bodies]
    assert limits == [(50, None), (None, 50), (None, 60)]


def test_a_refused_seed_is_dropped(serve):
    model = serve("openai", Failure(400, 'Unknown name "seed": Cannot find field.'), "Yes")
    model.ask(seed=7)
    assert [body.get("seed") for body in model.bodies] == [7, None]


def test_anthropic_caches_an_agents_prompt_unless_the_server_refuses(serve):
    model = serve("anthropic", Failure(400, "cache_control: Extra inputs are not permitted"), "Yes")
    model.ask(tools=(ToolSpec("search"),))
    assert [body.get("cache_control") for body in model.bodies] == [{"type": "ephemeral"}, None]


def test_a_value_out_of_range_is_rejected_and_teaches_nothing(serve):
    model = serve("openai", Failure(400, "temperature must be at most 2"), "Yes")
    assert model.fail(temperature=5).kind == "rejected"
    model.ask(temperature=0)
    assert [body["temperature"] for body in model.bodies] == [5, 0]


def test_a_change_that_did_not_help_is_tried_once_and_forgotten(serve):
    model = serve("openai", NO_TEMPERATURE, NO_TEMPERATURE, "Yes")
    assert model.fail(temperature=0).kind == "rejected"
    model.ask(temperature=0)
    assert sampling(model) == [{"temperature"}, set(), {"temperature"}]


def test_a_failure_that_may_have_been_billed_is_not_sent_again(serve):
    model = serve("openai", Failure(500, "temperature is not supported"), "Yes")
    assert model.fail(temperature=0).kind == "transient"
    assert len(model.bodies) == 1
