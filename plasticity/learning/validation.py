"""Is an edited inventory fit to keep? Structure, indexes, loading, self-checks and hooks."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from plasticity import inventory
from plasticity.config.settings import Condition
from plasticity.inventory import agent_config, indexes
from plasticity.play import game_api
from plasticity.play.episode_state import actor_mounts
from plasticity.runtime.context import Runtime
from plasticity.sandbox.backends import Mount
from plasticity.sandbox.runner import Output, Sandbox
from plasticity.storage import start_files
from plasticity.util import files

LOAD_TIMEOUT_S = 30
MAX_ERRORS = 20
ERROR_TAIL = 1500

LOAD = """
names = load_python({path!r})
for name in {entrypoints!r}:
    assert callable(names.get(name)), f"{{name}} is not a callable at the top level"
"""
SELF_CHECK = """
import inspect
check = load_python({path!r}).get({name!r})
if check:
    result = check(game_api) if inspect.signature(check).parameters else check()
    assert result is not False, "the self-check returned False"
"""
# Status 2 is a hook's objection, but also what a missing script or a syntax error gives.
HOOK = """
said=$(bash -c {command} <<< {heard} 2>&1); status=$?; echo "$said"
broken="can't open|cannot open|syntax error|unexpected EOF"
[ $status = 0 ] || {{ [ $status = 2 ] && ! grep -qiE "$broken" <<< "$said"; }}
"""
HOOK_INPUT = {
    **{"session_id": "practice", "transcript_path": "/dev/null", "cwd": ".", "prompt": ""},
    **{"stop_hook_active": False, "last_assistant_message": "", "tool_name": "Bash"},
    **{"tool_input": {"command": "true"}, "tool_response": {}},
}
SERVER = """
coproc {command}
echo {hello} >&"${{COPROC[1]}}"
read -r -t 20 answer <&"${{COPROC[0]}}"; echo "$answer"; grep -q '"result"' <<< "$answer"
"""
MCP_HELLO = {
    **{"jsonrpc": "2.0", "id": 1, "method": "initialize"},
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "validate", "version": "1"},
    },
}


def validate(runtime: Runtime, condition: Condition, edited: Path, parent: Path) -> list[str]:
    errors = inventory.structure_errors(edited)
    if errors:
        return errors[:MAX_ERRORS]
    paths = inventory.plain_files(edited)
    artifacts = []
    if condition.reflection.indexes:
        try:
            new = indexes.load(edited)
        except indexes.InvalidIndex as error:
            return [str(error)]
        has_games = condition.reflection.feedback == "full"
        errors = list(indexes.rule_errors(new, indexes.load(parent), set(paths), has_games))
        artifacts = new.active
    if not errors:
        # The user's own files may need packages that are not here, and are no fault of the edit.
        given = inventory.texts(start_files.kept(runtime.folder)).items()
        for path, text in inventory.texts(edited).items():
            if path.endswith(".py") and (path, text) not in given and len(errors) < MAX_ERRORS:
                errors += code_errors(runtime, condition, edited, path, artifacts)
        errors += part_errors(runtime, edited)
    return errors[:MAX_ERRORS]


def code_errors(
    runtime: Runtime, condition: Condition, root: Path, path: str, artifacts: list[indexes.Artifact]
) -> Iterator[str]:
    def in_this_file(points: list[str]) -> list[str]:
        return [point.rpartition(":")[2] for point in points if point.rpartition(":")[0] == path]

    declared = in_this_file([artifact.self_check or "" for artifact in artifacts])
    entrypoints = in_this_file([point for artifact in artifacts for point in artifact.entrypoints])
    code = LOAD.format(path=path, entrypoints=entrypoints + declared)
    if failure := trial(runtime, root, code, LOAD_TIMEOUT_S):
        yield f"{path} does not load: {failure}"
        return
    # A function named self_check needs no declaring, so it also works without indexes.
    by_name = ["self_check"] if b"self_check" in inventory.read(root, path) else []
    for name in dict.fromkeys(declared + by_name):
        code = SELF_CHECK.format(path=path, name=name)
        if failure := trial(runtime, root, code, condition.actor.tool_timeout_s):
            yield f"the self-check {path}:{name} failed: {failure}"


def part_errors(runtime: Runtime, root: Path) -> Iterator[str]:
    """Each hook and MCP server is started once. Those that the user gave are taken as they are."""
    inside = runtime.policy.inside(Mount("INVENTORY", root))
    try:
        new, given = (
            agent_config.read(root, inside),
            agent_config.read(start_files.kept(runtime.folder), inside),
        )
    except agent_config.InvalidAgentConfig as error:
        yield str(error)
        return
    for event, command in [each for each in new.commands() if each not in given.commands()][
        :MAX_ERRORS
    ]:
        heard = shlex.quote(json.dumps(HOOK_INPUT | {"hook_event_name": event}))
        script = HOOK.format(heard=heard, command=shlex.quote(command))
        if failure := trial(runtime, root, script, LOAD_TIMEOUT_S, Sandbox.bash):
            yield f"the {event} hook `{command}` failed: {failure}"
    for name, server in list(new.servers.items())[:MAX_ERRORS]:
        settings = [f"{key}={value}" for key, value in server.env.items()]
        script = SERVER.format(
            hello=shlex.quote(json.dumps(MCP_HELLO)),
            command=shlex.join(["env", *settings, server.command, *server.args]),
        )
        if server != given.servers.get(name) and (
            failure := trial(runtime, root, script, LOAD_TIMEOUT_S, Sandbox.bash)
        ):
            yield f"the MCP server {name} did not answer: {failure}"


def trial(
    runtime: Runtime,
    root: Path,
    code: str,
    timeout_s: float,
    tool: Callable[[Sandbox, str, float], Output] = Sandbox.python,
) -> str | None:
    """Run code as the actor would, in a practice game. Returns what went wrong."""
    work = root.with_name("trial")
    files.remove_tree(work)
    with closing(runtime.environment.practice()) as game:
        mounts = actor_mounts(runtime, game, work, root)
        functions = game_api.functions(game, partial(game_api.act, game))
        policy = replace(runtime.policy, for_programs=tool is Sandbox.bash)
        with Sandbox(
            policy, mounts, runtime.stop, functions, game_api.shell_commands(runtime.environment)
        ) as box:
            output = tool(box, code, timeout_s)
    return output.text[-ERROR_TAIL:] if output.failed else None
