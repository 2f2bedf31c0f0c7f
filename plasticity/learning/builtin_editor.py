"""Work at a desk: the built-in shell in the one agent loop, or an outside program."""

from collections.abc import Callable, Sequence

from plasticity import inventory
from plasticity.config.settings import RoleSettings
from plasticity.core.errors import Fault
from plasticity.core.records import Account, EndReason, Faulted
from plasticity.learning.workspace import ReflectionWorkspace
from plasticity.models.api import Tool
from plasticity.play import external_actor
from plasticity.play.agent_loop import CUT_OFF, AgentLoop
from plasticity.runtime.context import Runtime
from plasticity.sandbox.runner import Output, Sandbox
from plasticity.storage.journal import Journal
from plasticity.util import files

TOOLS = (Tool("bash", "command", "Run a shell command. Each call starts anew in $INVENTORY."),)


def work(
    runtime: Runtime, mine: Account, log: Journal, prepare: Callable[[], ReflectionWorkspace]
) -> EndReason:
    with runtime.slots.held_by(mine):
        runtime.stop.check()
        desk = prepare()
        try:
            if runtime.study.condition_of(mine.run_id).harness.runs("reflector"):
                end_reason = external_actor.reflect(runtime, desk, log)
                inventory.flush(desk.mounts[0].path)
                return end_reason
            reviser = Reviser(runtime, desk, log)
            with reviser.sandbox:
                return reviser.conversation.run(reviser)
        except Fault as fault:
            log.append(Faulted(error=str(fault), lasting=not fault.retry))
            raise


class Reviser:
    tools: Sequence[Tool] = TOOLS

    def __init__(self, runtime: Runtime, desk: ReflectionWorkspace, log: Journal) -> None:
        run_id = desk.started.run_id
        self.desk, self.condition = desk, runtime.study.condition_of(run_id)
        self.settings: RoleSettings = self.condition.reflection
        self.work = runtime.folder.work(desk.started)
        self.conversation = AgentLoop(log, desk.started, runtime.client(run_id))
        functions = {"validate": lambda: desk.validate(self.sandbox)}
        self.sandbox: Sandbox = Sandbox(
            runtime.policy, desk.mounts, runtime.stop, functions, {"validate": "validate"}
        )

    def briefing(self) -> str:
        return self.desk.briefing

    def run(self, tool: str, argument: str) -> Output:
        """A command that a kill cut short is undone first, so that it takes effect only once."""
        turns, edited = self.conversation.turns, self.desk.mounts[0]
        before = self.work / f"before_{len(turns)}_{len(turns[-1].results)}"
        if before.exists():
            inventory.copy(before, edited.path)
        elif edited.writable and not inventory.structure_errors(edited.path):
            for outdated in self.work.glob("before_*"):
                files.remove_tree(outdated)
            inventory.copy(edited.path, before)
        output = self.sandbox.bash(argument, self.settings.tool_timeout_s)
        # The journal is about to say that this edit was made.
        inventory.flush(edited.path)
        return output

    def ending(self) -> EndReason | None:
        turns = self.conversation.turns
        spent = self.conversation.calls_left(self) <= 0
        if turns and turns[-1].reply.truncated:
            again = len(turns) > 1 and turns[-2].reply.truncated
            return EndReason.NO_ACTION if again or spent or self.condition.actor.strict else None
        if turns and turns[-1].idle:
            return EndReason.FINISHED
        return EndReason.BUDGET if spent else None

    def notice(self) -> str:
        left = f"Model calls left: {self.conversation.calls_left(self)}."
        cut_off = any(turn.reply.truncated for turn in self.conversation.turns[-1:])
        return f"{CUT_OFF}\n{left}" if cut_off else left
