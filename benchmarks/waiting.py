"""Wall time beside the model's own, with one-second calls: python -m benchmarks.waiting"""

import time

from benchmarks.timing import draw_first, one_move_a_call, own_home, timed_study
from plasticity.core.records import Item
from plasticity.engines.hex.environment import Hex
from plasticity.flows import server
from plasticity.storage import journal
from tests.support.provider import Answer, Provider
from tests.support.studies import query, table, value

CALL_S, AT_ONCE, GAMES, CHECKPOINTS = 1, 64, 1000, 5


def hex_study(provider, checkpoints, **sizes):
    study = table(provider.url, budget_usd=1000, checkpoints=checkpoints, concurrency=AT_ONCE)
    return study | {"environment": {"kind": "hex", **sizes}}


def many_games(provider, out):
    study = hex_study(provider, 0, train=GAMES // 2, id=GAMES // 2, ood=0, baseline_multiple=1)
    draw_first(out, study)
    prefect = server.recorded().process()
    prefect_before = sum(prefect.cpu_times()[:2])
    timing = timed_study(provider, out, study)
    assert value(out, "SELECT count(*) FROM games") == GAMES
    wall, model = timing.calling + CALL_S, timing.calls * CALL_S / AT_ONCE
    print(
        f"{GAMES} games, {timing.calls} calls: {wall:.0f} s beside the model's {model:.0f} s."
        f" Ratio: {wall / model:.2f} (target: at most 1.15)\n  {timing.before:.0f} s before the"
        f" first call, {timing.after:.0f} s after the last. CPU for each game:"
        f" {1000 * timing.cpu_s / GAMES:.0f} ms in the run ({1000 * opponent_s(out):.0f} ms of it"
        f" the opponent's), {1000 * (sum(prefect.cpu_times()[:2]) - prefect_before) / GAMES:.0f} ms"
        f" in the Prefect server. The folder holds {size(out) / GAMES / 1000:.0f} kB a game."
    )


def opponent_s(out):
    """The CPU time of the opponent's moves and the feedback, from playing a sample again."""
    games = query(out, "SELECT actor, opponent_level, opening, moves FROM games LIMIT 120")
    began = time.process_time()
    for game in games:
        item = Item(
            id="", actor=game["actor"], level=game["opponent_level"], opening=game["opening"]
        )
        board = Hex(kind="hex").start(item)
        for move in game["moves"]:
            board.act(move["action"])
    return (time.process_time() - began) / len(games)


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def lineage(provider, out):
    """The path counts the model's time alone for play, and all of reflection and validation."""
    timing = timed_study(provider, out, hex_study(provider, CHECKPOINTS, ood=0))
    longest = f"""
        SELECT sum(calls) FROM (
            SELECT max(model_calls) AS calls FROM games
            WHERE split = 'train' OR checkpoint = {CHECKPOINTS} GROUP BY checkpoint)"""
    attempts = [journal.read(path) for path in out.glob("lineages/*/journals/*_attempt_*")]
    path = value(out, longest) * CALL_S + sum(events[-1].at - events[0].at for events in attempts)
    wall = timing.calling + CALL_S
    print(
        f"A lineage of {CHECKPOINTS} reflections: {wall:.0f} s beside a critical path of "
        f"{path:.0f} s. Ratio: {wall / path:.2f} (target: at most 1.2)"
    )


if __name__ == "__main__":
    with (
        own_home() as home,
        Provider(lambda prompt: Answer(one_move_a_call(prompt), delay_s=CALL_S)) as fake,
    ):
        lineage(fake, home / "lineage")
        many_games(fake, home / "games")
