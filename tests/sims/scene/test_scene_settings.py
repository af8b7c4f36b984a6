import pytest

from tests.sims.scene.scenes import scene
from trialtree.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "".join(
                f'world.objects.b{n} = {{ shape = "sphere", radius = 0.01 }}\n' for n in range(41)
            ),
            "world.objects: should have at most 40 entries, not 41",
        ),
        (
            'world.objects.b.parts = [{ shape = "sphere", raduis = 0.01 }]',
            "parts.0.raduis: unknown key 'raduis'; did you mean 'radius'",
        ),
    ],
    ids=["too many", "in a list"],
)
def test_a_mistake_among_many_entries_is_named(text, message):
    with pytest.raises(InputError, match=message), scene(text):
        pass
