"""Commands for a workspace's models and gate, and for what it spends."""

import sys
from typing import Annotated, Any

import typer

from pawl.cli.client import Client, given, segment
from pawl.cli.edits import await_verdict, conclude
from pawl.cli.output import Json, Name, Row, label, note, show, show_rows
from workspaces.errors import Invalid

commands = typer.Typer()

Price = Annotated[str | None, typer.Option(metavar="DOLLARS", help="For a million tokens.")]
Limit = Annotated[str | None, typer.Option(metavar="N|none")]


@commands.command()
def models(
    name: Name,
    role: Annotated[str | None, typer.Argument(help="solver, proposer, screen, check, adjudicate or audit.")] = None,
    model: Annotated[str | None, typer.Argument(metavar="[PROVIDER:MODEL|none]")] = None,
    base_url: str | None = None,
    region: str | None = None,
    key_stdin: Annotated[bool, typer.Option("--key-stdin", help="Read the key from standard input.")] = False,
    input_price: Price = None,
    output_price: Price = None,
    cache_read_price: Price = None,
    cache_write_price: Price = None,
    timeout: Annotated[int | None, typer.Option(help="Seconds for one call.")] = None,
    concurrency: Annotated[int | None, typer.Option(help="Calls at once, across all workers.")] = None,
    requests_per_minute: Annotated[int | None, typer.Option(help="Across all workers.")] = None,
    now: Annotated[bool, typer.Option("--now", help="Change the solver without judging the change.")] = False,
    test: Annotated[
        bool, typer.Option("--test", help="Try the connection. A new solver must answer before it is judged.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the model behind each role, or set or test one. A new solver is judged; a new address is not."""
    client, path = Client.of(name), f"models/{segment(role or '')}/"
    fields = given(
        {
            "base_url": base_url,
            "region": region,
            "api_key": sys.stdin.read().strip() if key_stdin else None,
            "input_price": input_price,
            "output_price": output_price,
            "cache_read_price": cache_read_price,
            "cache_write_price": cache_write_price,
            "timeout": timeout,
            "concurrency": concurrency,
            "requests_per_minute": requests_per_minute,
        }
    )
    if (fields and not model) or (test and not role):
        raise Invalid(f"Name the role and its model: pawl models {name} solver openai:MODEL")
    if model == "none":
        client.send("DELETE", path)
    elif model:
        provider, _, model_name = model.partition(":")
        fields |= {"provider": provider, "model": model_name}
        if role == "solver" and not now and _is_change_of_model(client, model):
            if test:
                note(_answer_line(client.result(client.post(f"{path}test/", **fields))))
            conclude(client, name, await_verdict(client, client.post("model-changes/", **fields)), as_json)
        client.send("PUT", path, json=fields)
    if test:
        result = client.result(client.post(f"{path}test/"))
        show(result, as_json, _answer_line(result))
    else:
        show_rows(client.get("models/"), as_json, _model_line, "No model is set, here or in PAWL_MODEL.")


@commands.command()
def budget(
    name: Name, dollars: Limit = None, tokens: Limit = None, edit_dollars: Limit = None, as_json: Json = False
) -> None:
    """Show or set what a workspace may spend in a month, and on one edit."""
    row = _setting(name, "budget/", monthly_dollars=dollars, monthly_tokens=tokens, edit_dollars=edit_dollars)
    allowed = [
        "no limit" if row[key] is None else f"{row[key]:,}"
        for key in ("monthly_dollars", "monthly_tokens", "edit_dollars")
    ]
    spent = f"Dollars: {row['spent_dollars']:.4f} of {allowed[0]}. Tokens: {row['spent_tokens']:,} of {allowed[1]}."
    show(row, as_json, f"{spent} Dollars an edit: {allowed[2]}.")


@commands.command()
def gate(
    name: Name,
    thoroughness: Annotated[str | None, typer.Option(help="standard or thorough.")] = None,
    replays: Limit = None,
    token_growth: Limit = None,
    turn_growth: Limit = None,
    patrol_hours: Annotated[
        str | None,
        typer.Option(metavar="N|none", help="Starts at once, with a baseline. `pawl patrol` gives the cost."),
    ] = None,
    play_user: Annotated[bool | None, typer.Option("--play-user/--recite-user", show_default=False)] = None,
    as_json: Json = False,
) -> None:
    """Show or set how thorough checks are, what an edit may cost the agent, and how often main is replayed."""
    row = _setting(
        name,
        "gate/",
        thoroughness=thoroughness,
        replay_budget=replays,
        token_growth=token_growth,
        turn_growth=turn_growth,
        patrol_hours=patrol_hours,
        play_user=play_user,
    )
    show(row, as_json, "\n".join(f"{key:<14} {'none' if value is None else value}" for key, value in row.items()))


@commands.command()
def ledger(name: Name, as_json: Json = False) -> None:
    """List model calls, newest first."""
    show_rows(Client.of(name).rows("ledger/"), as_json, _call_line, "No model has been called.")


def _answer_line(result: Row) -> str:
    return f"Answered in {result['seconds']} s{label(result)}: {result['answer']}"


def _is_change_of_model(client: Client, model: str) -> bool:
    """By name alone: once a server has moved, the old address has no model left to compare with."""
    solvers = [f"{row['provider']}:{row['model']}" for row in client.get("models/") if row["role"] == "solver"]
    return bool(solvers) and model not in solvers and bool(client.get("calibration/"))


def _setting(name: str, path: str, **values: str | bool | None) -> Any:
    changes = {key: None if value == "none" else value for key, value in given(values).items()}
    return Client.of(name).send("PATCH" if changes else "GET", path, json=changes or None).json()


def _model_line(row: Row) -> str:
    return f"{row['role']:<11} {row['provider']}:{row['model']}  {row['base_url']}"


def _call_line(row: Row) -> str:
    tokens = f"{row['input_tokens']} in, {row['cache_read_tokens']} cached, {row['output_tokens']} out"
    model = f"{row['role']}  {row['model']}{label(row)}"
    return f"{row['created_at'][:19]}  {model}  {tokens}  ${row['cost']:.6f} {row['error']}"
