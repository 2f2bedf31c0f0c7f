"""The default learner: a model reads its training episodes, and edits the inventory in a shell."""

from functools import partial
from pathlib import Path

from plasticity import inventory
from plasticity.config.settings import Condition
from plasticity.core.environment import Environment
from plasticity.core.learner import Learner, LearningStep
from plasticity.core.records import Started
from plasticity.core.terms import EndReason
from plasticity.learning import advisers, editors
from plasticity.learning.attempt import Attempt
from plasticity.learning.validation import Validator
from plasticity.learning.workspace import ReflectionWorkspace, prepare_workspace
from plasticity.prompts import render
from plasticity.sandbox.backends import Mount
from plasticity.storage import journal


class Reflector(Learner):
    def update(self, step: LearningStep) -> None:
        # It needs the sandbox and the journal, which the public protocol leaves out.
        assert isinstance(step, Attempt)
        step.end_reason = reflect(step)


def reflect(step: Attempt) -> EndReason:
    runtime, mine, edited, earlier = step.runtime, step.account, step.inventory, step.rejected
    folder, environment, checkpoint = runtime.folder, runtime.environment, mine.at_checkpoint
    agent = runtime.agent_of(mine.run_id)
    shown = Mount("INVENTORY", edited, writable=True)
    mounts, overview = prepare_workspace(runtime.draws, agent.condition, mine, shown, earlier)
    system = render(
        "reflector",
        instructions=environment.instructions()
        if agent.condition.actor.tools
        else environment.chat_instructions(),
        feedback_guide=environment.traits.feedback_guide,
        condition=agent.condition,
        limits=inventory,
        loaded=instruction_file(environment, agent.condition, folder.inventory(checkpoint)),
        edit_limit=agent.condition.selection.edit_limit(checkpoint.number),
    )
    briefing = render(
        "reflection",
        **overview,
        **advisers.reports(folder, checkpoint),
        rejections=[ended.errors for ended in map(journal.ending, earlier) if ended],
        repairs=folder.draft(checkpoint).exists(),
    )
    started = Started(**mine.model_dump(), system=system, attempt=len(earlier) + 1)
    errors = partial(Validator(runtime, checkpoint).errors, edited)
    workspace = ReflectionWorkspace(started, briefing, folder.work(mine), mounts, errors)
    with runtime.slots.held_by(mine):
        return editors.work(agent, workspace, step.journal)


def instruction_file(environment: Environment, condition: Condition, root: Path) -> str | None:
    """Name the file that is put in the actor's prompt, if there is one."""
    coding_agent = condition.harness.coding_agent if condition.harness.runs("actor") else None
    if not (coding_agent or environment.traits.loads_instructions):
        return None
    usual = coding_agent.instruction_file if coding_agent else inventory.INSTRUCTION_FILES[0]
    return next(iter(inventory.instructions(root)), usual)
