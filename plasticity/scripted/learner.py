"""The scripted learner's next reply, from the conversation alone.

It knows some remedies, and applies one only when its training games show the matching mistake.
It never looks at the checkpoint number, so with no games to read it stays as it began.
"""

import json
import re
from typing import Any

from plasticity.scripted import campaign, cases, coding, judge, lessons
from plasticity.scripted.messages import TOOLS, Prompt, Say, call, heredoc, run_tool

PLAYER = "tools/player.py"
MOST_PLAYOUTS = 4096

UNAIDED = """\
import random
state = get_state()
rng = random.Random(view())
while not state["over"]:
    state = submit_action(rng.choice(state["legal_actions"]))
"""
MISTAKES = {
    "tactics": "Misses an immediate win, or allows an immediate loss.",
    "playouts": "Plays moves that bring its own connection no closer.",
    "lookahead": "Loses to the opponent's best answer.",
}


def respond(prompt: Prompt) -> Say:
    if said := coding.respond(prompt):
        return said
    if not prompt.tools:
        return lessons.respond(prompt) or judge.respond(prompt) or cases.respond(prompt)
    if prompt.system.startswith("You are the "):
        return Say("A scripted adviser has nothing to add.\nAPPROVED")
    if "\n# Campaign\n" in prompt.system:
        return campaign.respond(prompt)
    if "\n# Cases\n" in prompt.system or cases.is_asked(prompt.system):
        return cases.respond(prompt)
    return act(prompt) if "submit_action" in prompt.tools else reflect(prompt)


def act(prompt: Prompt) -> Say:
    """Each call loads all that it needs, so it is also the right call after a lost interpreter."""
    if PLAYER not in prompt.said[0]:
        return call("python", "I have no tool, so I play by chance.", code=UNAIDED)
    if len(prompt.said) == 1:
        return call("bash", "First my notes.", command="cat $INVENTORY/notes.md")
    return call("python", "My tool plays.", code=f"load_python({PLAYER!r}).play(game_api)")


def reflect(prompt: Prompt) -> Say:
    if len(prompt.said) == 1:
        return run_tool("read_evidence.py", "What went wrong in training?")
    found = re.search(r'^\{"games".*', prompt.said[1], re.MULTILINE)
    if len(prompt.said) > 2 or not found:
        return Say("I am done.")
    findings = json.loads(found[0])
    hex_game = "# Hex" in prompt.system
    settings = remedy(findings, hex_game)
    if settings == findings["settings"]:
        return Say("The evidence shows no mistake that I can fix, so I change nothing.")
    written = inventory_files(settings, findings, hex_game, "tracking/" in prompt.system)
    commands = [heredoc(f"cat > {path}", text) for path, text in written.items()]
    command = "\n".join(["mkdir -p tools", *commands, "validate"])
    return call(
        "bash", f"{len(findings['lost'])} games were lost. I will fix that.", command=command
    )


def remedy(findings: dict[str, Any], hex_game: bool) -> dict[str, int]:
    settings: dict[str, int] = findings["settings"]
    playouts = settings.get("playouts", 0)
    if not findings["lost"]:
        return settings
    if not hex_game or (findings["labelled_mistakes"] and not settings):
        return settings | {"tactics": 1} | ({"playouts": 16, "lookahead": 0} if hex_game else {})
    if findings["wasted_moves"] and playouts < MOST_PLAYOUTS:
        return {"tactics": 0, "lookahead": 0} | settings | {"playouts": max(playouts * 16, 16)}
    return settings | {"lookahead": 4} if playouts else settings


def inventory_files(
    settings: dict[str, int], findings: dict[str, Any], hex_game: bool, indexes: bool
) -> dict[str, str]:
    source = (TOOLS / ("hex_player.py" if hex_game else "any_player.py")).read_text(
        encoding="utf-8"
    )
    written = {
        PLAYER: re.sub(r"(?m)^SETTINGS = .*", f"SETTINGS = {json.dumps(settings)}", source),
        "notes.md": f"# Notes\n\n- Play the whole game with play(game_api) in {PLAYER}.\n"
        + "".join(f"- Mended: {MISTAKES[key]}\n" for key in MISTAKES if settings.get(key)),
    }
    if not indexes:
        return written
    modes = [
        {"id": f"FM-{number:04}", "description": text, "status": "mitigated"}
        for number, (key, text) in enumerate(MISTAKES.items(), 1)
        if settings.get(key)
    ]
    artifact = {
        "id": "AR-0001",
        "description": "Plays a whole game.",
        "kind": "tool",
        "status": "active",
        "paths": list(written),
        "entrypoints": [f"{PLAYER}:play"],
        "failure_mode_ids": [mode["id"] for mode in modes],
    }
    tracking = {"failure_modes": modes, "artifacts": [artifact]}
    return written | {
        f"tracking/{name}.json": json.dumps({"schema_version": f"{name}.v1", name: rows}, indent=1)
        for name, rows in tracking.items()
    }
