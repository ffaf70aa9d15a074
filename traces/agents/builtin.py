"""The built-in agent: a tool-calling loop that is handed the skills which fit the user's words."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from runtime.chat import ChatRequest, Message, Reply, ToolSpec
from skills.contents import Contents
from skills.routing import route
from skills.skill_md import Skill
from traces.agents.task import AgentFailed
from traces.conversation import READ_SKILL, Call, parse_arguments

SKILLS_AT_ONCE = 3

_READ_SKILL = ToolSpec(
    READ_SKILL,
    "Read the instructions of a skill, or one of the files in its folder.",
    {
        "type": "object",
        "properties": {"name": {"type": "string"}, "file": {"type": "string", "description": "Optional."}},
        "required": ["name"],
    },
)


def converse(
    contents: Contents,
    turns: Sequence[Message],
    tools: Sequence[ToolSpec],
    *,
    complete: Callable[[ChatRequest], Reply],
    call_tool: Callable[[str, Any], Call],
    max_turns: int,
) -> Iterator[Message]:
    """Yield each message of the conversation as it happens, so that a failure keeps what came before."""
    chosen = choose_skills(contents.skills, turns)
    unread = [skill for skill in contents.skills if skill not in chosen]
    offered = (*tools, _READ_SKILL) if unread or _have_files(contents, chosen) else tuple(tools)
    history: list[Message] = []

    def said(message: Message) -> Message:
        history.append(message)
        return message

    if prompt := system_prompt(contents, chosen, unread):
        yield said(Message("system", prompt))
    for turn in turns:
        yield said(turn)
        for _ in range(max_turns):
            reply = complete(ChatRequest(tuple(history), offered)).message
            yield said(reply)
            if not reply.tool_calls:
                break
            for call in reply.tool_calls:
                arguments = parse_arguments(call.arguments)
                result = (
                    _read(contents, arguments) if call.name == READ_SKILL else call_tool(call.name, arguments)
                )
                yield said(result.as_result(call.id))
        else:
            raise AgentFailed(
                f"The agent was still calling tools after {max_turns} model calls (agent.max_turns)."
            )


def choose_skills(skills: Sequence[Skill], turns: Sequence[Message]) -> list[Skill]:
    """The skills that the user's words match. If none does and there are few, there is no need to choose."""
    matched = route(skills, "\n".join(turn.text for turn in turns), SKILLS_AT_ONCE)
    return matched or (list(skills) if len(skills) <= SKILLS_AT_ONCE else [])


def system_prompt(contents: Contents, chosen: Sequence[Skill], unread: Sequence[Skill]) -> str:
    sections = [contents.prompt, contents.memory and f"# Memory\n\n{contents.memory}"]
    sections += [f"# Skill: {skill.name}\n\n{skill.body.strip()}" for skill in chosen]
    if unread:
        listing = "\n".join(f"- {skill.name}: {skill.description}" for skill in unread)
        sections.append(f"# Other skills\n\nIf one fits the task, call {READ_SKILL} first.\n\n{listing}")
    return "\n\n".join(filter(None, sections))


def _have_files(contents: Contents, skills: Sequence[Skill]) -> bool:
    folders = tuple(f"{skill.folder}/".lstrip("/") for skill in skills)
    return sum(path.startswith(folders) for path in contents.files) > len(skills)


def _read(contents: Contents, arguments: Any) -> Call:
    asked = arguments if isinstance(arguments, dict) else {}
    for skill in contents.skills:
        path = f"{skill.folder}/{asked['file']}".lstrip("/") if asked.get("file") else skill.path
        if skill.name == asked.get("name") and path in contents.files:
            return Call(READ_SKILL, arguments, contents.text(path))
    return Call(READ_SKILL, arguments, "Error: there is no such skill or file.", is_error=True)
