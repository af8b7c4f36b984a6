"""Random trees: the checker either names a mistake, or passes a tree that really runs."""

import numpy as np
import pytest

from tests.trees.test_groot import play
from trialtree.core.errors import InputError

LEAVES = [
    *['<Do say="a"/>', '<Do say="b" takes="1"/>', '<Do say="c" ok="false"/>', "<AlwaysSuccess/>"],
    *['<Read value="{setting}"/>', '<WriteOnce value="{x}"/>', '<Sleep msec="{setting}"/>'],
]
CONTROLS = {
    "Sequence": ("", 3),
    "Fallback": ('memory="true"', 3),
    "Parallel": ('success_count="1" failure_count="-1"', 3),
    "Switch": ('case="0"', 2),
    "Inverter": ("", 1),
    "ForceSuccess": ("", 1),
    "Repeat": ('num_cycles="2"', 1),
    "Retry": ('num_failures="2.0"', 1),
    "Timeout": ('msec="1500"', 1),
    "Delay": ('delay_msec="{setting}"', 1),
}
MISTAKES = [
    *["<Nod/>", "<Do/>", '<Do say="a" tkes="1"/>', '<Do say="{setting}"/>', '<Read value="{no}"/>'],
    *['<Read value="1.5"/>', '<WriteOnce value="x"/>', '<Do say="a"><Do say="b"/></Do>'],
    *["<Sequence/>", '<SubTree ID="Main"/>', '<Script code=""/>', '<Do say="a" takes="inf"/>'],
    '<Timeout><Do say="a"/></Timeout>',
    '<Parallel><Spin speed="1"/><Spin speed="2"/></Parallel>',
]


def grow(rng, depth):
    """Its lines."""
    if not depth or rng.random() < 0.25:
        return [rng.choice(LEAVES)]
    attributes, most = CONTROLS[tag := rng.choice(list(CONTROLS))]
    children = [line for _ in range(rng.integers(most) + 1) for line in grow(rng, depth - 1)]
    return [f"<{tag} {attributes}>", *children, f"</{tag}>"]


@pytest.mark.parametrize("seed", range(4))
def test_sound_trees_run_and_each_planted_mistake_is_found_on_its_line(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        lines = grow(rng, depth=4)
        done, _, seconds = play("\n".join(lines))
        assert seconds >= min(done.count("b"), 1)
        leaves = [number for number, line in enumerate(lines) if line in LEAVES]
        planted = set(rng.choice(leaves, 3).tolist())
        for number in planted:
            lines[number] = rng.choice(MISTAKES)
        with pytest.raises(InputError) as caught:
            play("\n".join(lines))
        found = {int(line.split(":")[1]) - 3 for line in str(caught.value).splitlines()}
        assert found == planted
