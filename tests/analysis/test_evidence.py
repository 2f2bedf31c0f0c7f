"""Nothing counts as more evidence than it is."""

from plasticity.analysis import curve, verdict, windows


def gain(points, plays=None):
    return windows.compared(points, plays).estimate


def curve_of(wins, games):
    return curve.from_rows(
        [
            {"checkpoint": t, "learning_cost_usd": t, "wins": won, "games": games}
            | {"variance": None, "learning_tokens": 0}
            for t, won in enumerate(wins)
        ]
    )


def test_one_item_played_twenty_times_is_one_item():
    plays = {"a": {0: 0.0}, "b": {1: 1.0}}
    assert gain(curve_of([0, 20], 20)).low > 0
    assert gain(curve_of([0, 20], 20), plays).low < 0


def test_three_repeated_items_prove_nothing_however_many_checkpoints_play_them():
    plays = {item: {t: float(t >= 10) for t in range(20)} for item in "abc"}
    points = curve_of([0] * 10 + [3] * 10, 3)
    assert gain(points).low > 0 >= gain(points, plays).low


def test_a_dip_that_luck_gives_somewhere_in_a_long_study_is_no_collapse():
    assert verdict.collapses(curve_of([6] * 10 + [2] + [6] * 10, 12)) == ()
    assert verdict.collapses(curve_of([11] * 10 + [2] + [11] * 10, 12)) == (10,)
