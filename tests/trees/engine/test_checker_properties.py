"""Random trees: the checker either names a mistake, or passes a tree that runs as it reads."""

import numpy as np
import pytest

from tests.trees.engine.test_groot import play
from trialtree.core.errors import InputError

LEAVES = {  # What each says, whether it succeeds, and its seconds.
    '<Do say="a"/>': (["a"], True, 0),
    '<Do say="b" takes="1"/>': (["b"], True, 1),
    '<Do say="c" ok="false"/>': (["c"], False, 0),
    "<AlwaysSuccess/>": ([], True, 0),
    '<Read value="{setting}"/>': (["3"], True, 0),
    '<WriteOnce value="{x}"/>': ([], True, 0),
    '<Sleep msec="{setting}"/>': ([], True, 0.003),
}
CONTROLS = {  # Its attributes, and its maximum of children.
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
    """A leaf's text, or a tag and its children."""
    if not depth or rng.random() < 0.25:
        return str(rng.choice(list(LEAVES)))
    tag = str(rng.choice(list(CONTROLS)))
    return tag, [grow(rng, depth - 1) for _ in range(rng.integers(CONTROLS[tag][1]) + 1)]


def lines_of(tree):
    if isinstance(tree, str):
        return [tree]
    tag, children = tree
    inner = [line for child in children for line in lines_of(child)]
    return [f"<{tag} {CONTROLS[tag][0]}>", *inner, f"</{tag}>"]


class TooCloseError(Exception):
    """Two branches race within a few ticks, whose length the reading below leaves out."""


def meaning(tree, now=0.0):
    """Worked out without ticks: each word with its time, whether it succeeds, and when it ends."""
    if isinstance(tree, str):
        words, ok, seconds = LEAVES[tree]
        return [(now + seconds, word) for word in words], ok, now + seconds
    tag, children = tree
    if tag == "Parallel":
        endings = [meaning(child, now) for child in children]
        wins = [end for _, ok, end in endings if ok]
        end = min(wins) if wins else max(end for *_, end in endings)
        if wins and sum(abs(other - end) < 0.4 for *_, other in endings) > 1:
            raise TooCloseError
        said = [(time, word) for words, *_ in endings for time, word in words]
        late = [(time, word) for words, _, ends in endings if ends > end for time, word in words]
        if any(abs(time - end) < 0.4 for time, _ in late):
            raise TooCloseError
        return [(time, word) for time, word in said if time <= end], bool(wins), end
    if tag in ("Sequence", "Fallback", "Repeat", "Retry"):
        said, goes_on = [], tag in ("Sequence", "Repeat")
        for child in children * 2 if tag in ("Repeat", "Retry") else children:
            words, ok, now = meaning(child, now)
            said += words
            if ok != goes_on:
                break
        return said, ok, now
    said, ok, end = meaning(children[0], now + 0.003 * (tag == "Delay"))
    if tag == "Timeout" and end > now + 1.5:
        return [(time, word) for time, word in said if time < now + 1.5], False, now + 1.5
    return said, {"Inverter": not ok, "ForceSuccess": True}.get(tag, ok), end


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_that_passes_does_what_its_nodes_mean(seed):
    rng, compared = np.random.default_rng(seed), 0
    for _ in range(40):
        text = "\n".join(lines_of(tree := grow(rng, depth=4)))
        done, succeeded, seconds = play(text)
        try:
            said, ok, end = meaning(tree)
        except TooCloseError:
            continue
        assert (sorted(done.split()), succeeded) == (sorted(word for _, word in said), ok), text
        assert seconds == pytest.approx(end, abs=0.15), text
        compared += 1
    assert compared >= 25


@pytest.mark.parametrize("seed", range(4))
def test_each_planted_mistake_is_found_on_its_line(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        lines = lines_of(grow(rng, depth=4))
        leaves = [number for number, line in enumerate(lines) if line in LEAVES]
        planted = set(rng.choice(leaves, 3).tolist())
        for number in planted:
            lines[number] = rng.choice(MISTAKES)
        with pytest.raises(InputError) as caught:
            play("\n".join(lines))
        found = {int(line.split(":")[1]) - 3 for line in str(caught.value).splitlines()}
        assert found == planted
