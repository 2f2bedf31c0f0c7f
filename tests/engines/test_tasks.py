import subprocess

import pytest

from plasticity.core.errors import BadInput
from plasticity.core.terms import Split
from plasticity.engines.tasks import reading
from plasticity.play.episode import play_episode
from tests.support.harnesses import commands, heard
from tests.support.studies import episodes, files_in, task_folder

REWARD = "/logs/verifier/reward"


def play(runtime):
    return play_episode(runtime, episodes(runtime, Split.ID)[0])


@pytest.mark.parametrize(
    ("work", "score"),
    [
        ("cp given answer", 1),
        ("echo no > answer", 0),
        ("ln -s /tests/test.sh answer; mkfifo pipe", 0),
    ],
)
def test_the_verifier_scores_the_files(open_study, provider, tmp_path, work, score):
    provider.script = commands([f"{work}; game submit_action done"])
    assert play(open_study(environment=task_folder(tmp_path))).score == score


def test_the_agent_can_neither_see_nor_change_the_verifier(open_study, provider, tmp_path):
    cheat = (
        f"cat /tests/* {tmp_path}/tasks/*/tests/*; mkdir -p /logs/verifier; echo 1 > {REWARD}.txt"
    )
    provider.script = commands([cheat, "game submit_action done"])
    assert play(open_study(environment=task_folder(tmp_path))).score == 0
    assert "cmp" not in heard(provider.prompts[-1])


def test_a_verifier_that_the_work_hangs_gives_no_reward(open_study, provider, tmp_path):
    verifier = f"echo 1 > {REWARD}.txt; test ! -e answer || sleep 60"
    tasks = task_folder(
        tmp_path, {"tests/test.sh": verifier, "task.toml": "verifier.timeout_sec = 2"}
    )
    provider.script = commands(["touch answer; game submit_action done"])
    ended = play(open_study(environment=tasks))
    assert ended.score == 0 and "timed out" in ended.feedback


def test_a_reward_may_be_json(open_study, provider, tmp_path):
    tasks = task_folder(
        tmp_path, {"tests/test.sh": f"""echo '{{"share": 0.25}}' > {REWARD}.json"""}
    )
    provider.script = commands(["game submit_action done"])
    assert play(open_study(environment=tasks)).score == 0.25


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tests/test.sh": "pytest"}, "(?s)writes no number.*not found"),
        ({"tests/test.sh": f"echo 7 > {REWARD}.txt"}, "writes no number"),
        ({"tests/test.sh": "true\r\n"}, "Windows line ends"),
        ({"solution/solve.sh": "true"}, "fails its own solution"),
        (
            {"environment/Dockerfile": "FROM x\nRUN pip install y"},
            "RUN pip install y.*No container",
        ),
        ({"environment/Dockerfile": "COPY given ../etc/"}, "No container"),
        ({"environment/docker-compose.yaml": ""}, "several containers"),
        ({"task.toml": "[[steps]]"}, "several steps"),
        ({"task.toml": "["}, "not valid TOML"),
        ({"instruction.md": " "}, "is empty"),
    ],
)
def test_a_task_that_cannot_work_is_refused_before_any_call(open_study, tmp_path, changes, message):
    with pytest.raises(BadInput, match=message):
        open_study(environment=task_folder(tmp_path, changes))
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_the_verifiers_is_never_shared(open_study, tmp_path):
    with pytest.raises(BadInput, match="right answers"):
        open_study(environment=task_folder(tmp_path), sandbox_folders=[str(tmp_path / "tasks")])


def test_a_dockerfile_says_which_files_are_copied(tmp_path):
    lines = "FROM x\nWORKDIR /app\nCOPY src /app/lib\nCOPY a.txt .\ncopy a.txt b.txt\n"
    files_in(tmp_path, {"Dockerfile": lines, "src/x/y.py": "", "a.txt": "", "secret": ""})
    assert set(reading.starting_files(tmp_path)) == {"lib/x/y.py", "a.txt", "b.txt"}


def test_a_repository_gives_its_tracked_files_without_the_agents_own(tmp_path):
    names = ["a.py", "CLAUDE.md", ".claude/skills/s/SKILL.md", "evals/t/tests/test.sh"]
    files_in(tmp_path, dict.fromkeys([*names, ".env"], "x"))
    for words in (["init", "-q"], ["add", *names]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True)
    assert list(reading.repository(tmp_path, tmp_path / "evals")) == ["a.py"]
