"""Find the categories of cases whose score really fell."""

from collections.abc import Mapping

from scipy import special

from plasticity.analysis.paired import TAIL, Scores


def sign_test(few: int, changed: int) -> float:
    """Return the chance that luck sends so few of the changed items one way."""
    return float(special.bdtr(few, changed, 0.5)) if changed else 1


def p_value_of_a_fall(before: Scores, after: Scores) -> float:
    """Test one category: by the sign test if its cases repeat, and otherwise by their ranks."""
    if len(shared := before.keys() & after) > len(after) / 2:
        changes = [after[item] - before[item] for item in shared]
        rose, changed = sum(c > 0 for c in changes), sum(c != 0 for c in changes)
        return sign_test(rose, changed)
    if len({*before.values(), *after.values()}) < 2 or not (before and after):
        return 1
    from scipy import stats

    return float(
        stats.mannwhitneyu(list(after.values()), list(before.values()), alternative="less").pvalue
    )


def reliable(p_values: Mapping[str, float]) -> set[str]:
    """Apply Holm's correction, so that the chance of any false warning is at most 5%."""
    found: set[str] = set()
    for name in sorted(p_values, key=p_values.__getitem__):
        if p_values[name] > TAIL / (len(p_values) - len(found)):
            break
        found.add(name)
    return found
