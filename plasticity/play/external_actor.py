"""An outside program in the actor's or the reflector's place."""

from contextlib import closing

from plasticity.core.errors import IllegalAction
from plasticity.core.records import Arm, EndReason, Episode, Move, Started
from plasticity.harnesses.gateway import Gateway
from plasticity.harnesses.launch import Job
from plasticity.harnesses.session import Session
from plasticity.inventory import agent_config
from plasticity.learning.workspace import ReflectionWorkspace
from plasticity.play import game_api
from plasticity.play.episode_state import EpisodeState
from plasticity.prompts import render
from plasticity.runtime.context import Runtime
from plasticity.sandbox.backends import Mount
from plasticity.storage.journal import Journal

RESTARTED = "A fault of the machine, not yours, ended your last session. Its work stands. Go on."
UNFINISHED = "Your last session ended before the episode did. Go on from here."
IDLE = "Your last session played no action. {refusal} A second one like that is a forfeit."


def open_gateway(runtime: Runtime, journal: Journal, started: Started, max_calls: int) -> Gateway:
    """After a stop the agent begins a new conversation, so it gets all its calls again."""
    if not journal.events:
        journal.append(started)
    return Gateway(runtime.client(started.run_id), journal, started, max_calls)


def play(runtime: Runtime, episode: Episode, state: EpisodeState, journal: Journal) -> EndReason:
    condition, environment = runtime.study.condition_of(episode.run_id), runtime.environment
    settings, harness = condition.actor, condition.harness
    notice = RESTARTED if journal.events else ""
    started = Started(**episode.model_dump(), system="", item=runtime.draws.item(episode))
    gateway = open_gateway(runtime, journal, started, settings.max_calls)

    def submit(action: str) -> Move:
        gateway.before_action()
        move = state.submit(action)
        gateway.note_progress()
        if state.game.outcome():
            gateway.ended = EndReason.FINISHED
        return move

    loaded = agent_config.read(
        state.inventory, runtime.policy.inside(Mount("INVENTORY", state.inventory))
    )
    place = runtime.policy.inside(state.mounts[0])
    job = Job(harness, condition.model, "actor", settings, state.work / "home", place, loaded)
    session = Session(
        job,
        gateway,
        runtime.policy,
        state.mounts,
        state.functions(submit),
        game_api.shell_commands(runtime.environment),
    )
    rules = render(
        "outside", environment=environment, condition=condition, forced=episode.arm is Arm.FORCED
    )
    reminded = settings.strict
    with session.sandbox, closing(gateway):
        while not (state.game.outcome() or gateway.ended):
            before, refusal = len(state.moves), ""
            answer = session.run("\n\n".join(filter(None, [rules, notice, state.briefing()])))
            prints_actions = harness.kind == "command" and len(state.moves) == before
            action = environment.hand_in or (answer if prints_actions else "")
            try:
                if action and not gateway.ended:
                    submit(action)
            except IllegalAction as error:
                refusal = str(error)
            if len(state.moves) > before or gateway.ended:
                reminded, notice = settings.strict, "" if prints_actions else UNFINISHED
            elif reminded:
                return EndReason.NO_ACTION
            else:
                reminded, notice = True, IDLE.format(refusal=refusal)
    return gateway.ended or EndReason.FINISHED


def reflect(runtime: Runtime, desk: ReflectionWorkspace, journal: Journal) -> EndReason:
    """It works from its scratch folder, where it does not load the rules that it edits."""
    condition = runtime.study.condition_of(desk.started.run_id)
    notice = RESTARTED if journal.events else ""
    task = "\n\n".join(filter(None, [desk.started.system, notice, desk.briefing]))
    started = desk.started.model_copy(update={"system": ""})
    gateway = open_gateway(runtime, journal, started, condition.reflection.max_calls)

    def validated() -> str:
        try:
            return desk.validate(session.sandbox)
        finally:
            gateway.note_progress()

    mounts = sorted(desk.mounts, key=lambda mount: mount.variable != "SCRATCH")
    home = runtime.folder.work(started) / "home"
    place = runtime.policy.inside(mounts[0])
    job = Job(
        condition.harness, condition.model, "reflector", condition.reflection, home, place, None
    )
    session = Session(
        job, gateway, runtime.policy, mounts, {"validate": validated}, {"validate": "validate"}
    )
    with session.sandbox, closing(gateway):
        session.run(task)
    return gateway.ended or EndReason.FINISHED
