"""Rounds on made-up cases. tests/flows/test_selection.py runs them on Suzuki, through Prefect."""

import pytest

from plasticity.core.terms import Checkpoint, Split
from plasticity.learning import edit_checks
from plasticity.scripted.messages import Say, call
from tests.support.harnesses import is_reflecting
from tests.support.provider import Raw
from tests.support.studies import files_in, query, raises, run_loop, tickets, value

RULE = "Atlas is for Partners, and a voucher for Fraud."
RUN = "cases_main_1"


def helpdesk(edits, critic=lambda prompt: "APPROVED"):
    """Each reflection attempt runs the next of those commands."""

    def script(prompt):
        if prompt.system.startswith("You are the "):
            is_critic = prompt.system.startswith("You are the critic")
            return Say(critic(prompt) if is_critic else "PLAN.\n**Files:** `instructions.md`")
        if is_reflecting(prompt):
            return Say("Done.") if prompt.said[1:] else call("bash", command=edits.pop(0))
        case = prompt.said[0].rpartition("The case:")[2]
        known = {"atlas": "Partners", "voucher": "Fraud"} if RULE in prompt.system else {}
        return call(
            "submit_action", action=next((t for w, t in known.items() if w in case), "Billing")
        )

    return script


def study(tmp_path, **selection):
    cases = tickets(tmp_path / "c.csv", 90, marked=True) | {"train": 3, "id": 3, "final": 3}
    return {"environment": cases, "selection": selection}


def test_trials_use_new_training_items_and_are_learning_cost(open_study, provider, tmp_path):
    provider.script = helpdesk([f"echo '{RULE}' > instructions.md"])
    runtime = open_study(**study(tmp_path, rule="measured"))
    run_loop(runtime)
    out = runtime.folder.root
    [decided] = query(out, "FROM rounds")
    ours, theirs = ([t["item_id"] for t in decided["trials"][side::2]] for side in (0, 1))
    assert decided["kept"] and ours == theirs and len(set(ours)) == len(ours) < 24
    assert set(ours) <= {case.unit for case in runtime.environment.pools(1)[Split.TRAIN]}
    assert all(trial["new_item"] for trial in decided["trials"])
    assert value(out, "SELECT list(DISTINCT phase ORDER BY phase) FROM calls") == [
        "ablation",
        "eval",
        "reflect",
        "train",
        "trial",
    ]
    learning = value(
        out, "SELECT sum(cost_usd) FROM calls WHERE checkpoint = 0 AND phase <> 'eval'"
    )
    assert value(out, "SELECT max(learning_cost_usd) FROM checkpoints") == pytest.approx(learning)


@pytest.mark.slow
def test_shorter_edits_are_all_held_to_the_best_inventory_so_far(open_study, provider, tmp_path):
    files_in(tmp_path, {"start.md": f"{RULE}\nOne.\nTwo.\n"})
    provider.script = helpdesk(["sed -i '$d' instructions.md"] * 2)
    runtime = open_study(
        **study(tmp_path, rule="measured"), start_from=str(tmp_path / "start.md"), checkpoints=2
    )
    run_loop(runtime)
    assert value(runtime.folder.root, "SELECT list(kept) FROM rounds") == [True, True]
    parents = "SELECT count(DISTINCT variant) FROM item_scores WHERE side = 'parent'"
    assert value(runtime.folder.root, parents) == 1


def test_gate_and_critic_share_three_repairs_and_later_rounds_see_it_all(
    open_study, provider, tmp_path
):
    edits = [
        "echo a > instructions.md; echo b > extra.md",
        "rm extra.md",
        "echo c >> instructions.md",
        "true",
    ]
    later = "cat $EVIDENCE/rounds/round_1/round.md; echo fine > instructions.md"
    provider.script = helpdesk(
        [*edits, later], lambda p: "APPROVED" if "+fine" in p.said[0] else "Not approved"
    )
    runtime = open_study(**study(tmp_path, rule="published"), checkpoints=2)
    run_loop(runtime)
    first, second = query(runtime.folder.root, "FROM rounds")
    assert [review["stage"] for review in first["reviews"]] == [
        "gate",
        "critic",
        "critic",
        "critic",
    ]
    assert first["reviews"][0]["errors"] == ["extra.md is not in the plan"]
    assert not first["kept"] and not first["trials"] and "+a\n+c" in first["diff"]
    assert second["kept"] and len(second["trials"]) == 6
    assert any(
        "Not approved" in p.said[-1] and "+a\n+c" in p.said[-1]
        for p in provider.prompts
        if p.said[1:]
    )
    assert value(runtime.folder.root, "SELECT list(reflection_accepted) FROM checkpoints") == [
        False,
        True,
        None,
    ]


def test_a_faulted_trial_is_repeated_and_an_outage_keeps_the_edit(open_study, provider, tmp_path):
    script, failures = helpdesk([f"echo '{RULE}' > instructions.md"]), [10**6]

    def flaky(prompt):
        in_trials = any(is_reflecting(p) for p in provider.prompts) and not is_reflecting(prompt)
        failures[0] -= in_trials
        return Raw(400, {"error": "unwell"}) if in_trials and failures[0] >= 0 else script(prompt)

    provider.script = flaky
    runtime = open_study(**study(tmp_path, rule="published", roles=[]))
    with raises("outage"):
        run_loop(runtime)
    failures[0] = 0
    run_loop(open_study(**study(tmp_path, rule="published", roles=[])))
    [decided] = query(runtime.folder.root, "FROM rounds")
    assert decided["candidate_score"] == 1 and decided["kept"]


@pytest.mark.parametrize(
    ("texts", "error"),
    [
        ({"instructions.md": "Mind the wording, e.g. under ./tests."}, None),
        (
            {"instructions.md": "If: PLEASE refund my blue lamp, it came broken -> Billing"},
            "a task's text",
        ),
        ({"instructions.md": "See https://example.org/answers"}, "a URL"),
        ({"instructions.md": "Read /tests/test.sh"}, "the grader"),
        ({"run.sh": "true"}, "is not one of"),
        ({"data.json": "{"}, "is not JSON"),
        ({"big.md": "a" * 2**21 + "b"}, "more than 2 MB"),
        ({}, "changes nothing"),
        ({"a.md": "a", "tools/a.py": "", "hooks/a.py": ""}, "hooks, instructions, tools"),
    ],
)
def test_the_gate(open_study, tmp_path, texts, error):
    rows = (f"Please refund my blue lamp; it came broken on day {n},Billing\n" for n in range(9))
    (tmp_path / "c.csv").write_text("input,label\n" + "".join(rows))
    cases = {"kind": "cases", "file": str(tmp_path / "c.csv")}
    runtime = open_study(environment=cases, selection={"rule": "published"})
    (tmp_path / "edit").mkdir()
    files_in(tmp_path / "edit", texts)
    selection, start = runtime.study.condition_of(RUN).selection, Checkpoint(RUN, 0)
    errors = list(edit_checks.errors(runtime.draws, selection, start, tmp_path / "edit"))
    assert error in errors[0] if error else not errors
