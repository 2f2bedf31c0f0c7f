"""Check that a router sent both sides to the same hosts. Hosts may run different quantisations."""

from collections import Counter
from collections.abc import Sequence

from plasticity.storage.comparisons import NO_VERDICT

# If this share of one side's calls would have to move to match the other's, hosts could decide.
MOST_UNEVEN = 0.5


def checked(a: Sequence[str], b: Sequence[str]) -> dict[str, object]:
    """Return the changes to a result, given the host of each call of each side."""
    if not (a and b and len({*a, *b}) > 1):
        return {}
    ours, theirs = Counter(a), Counter(b)
    uneven = sum(abs(ours[host] / len(a) - theirs[host] / len(b)) for host in {*a, *b}) / 2
    listed = [
        ", ".join(f"{n} by {host:.60}" for host, n in c.most_common()) for c in (ours, theirs)
    ]
    said = f"The calls were served by several hosts: for A, {listed[0]}, and for B, {listed[1]}."
    advice = "To use one host, set model.providers."
    if uneven < MOST_UNEVEN:
        return {"hosts_note": f"{said} {advice}"}
    return {"hosts_note": f"{said} {NO_VERDICT} {advice}", "verdict": "undecided"}
