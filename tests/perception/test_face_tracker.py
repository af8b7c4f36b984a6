from dataclasses import replace

import numpy as np
import pytest

from trialtree.perception.faces.detector import FaceDetector, FaceTracker
from trialtree.perception.faces.emotions import Emotion
from trialtree.sims.table.portrait import Person, Sitting, portrait


def test_a_face_is_followed_lost_and_found_again_with_few_searches(monkeypatch):
    rng, detector, searches = np.random.default_rng(0), FaceDetector(), []
    person, sitting, tracker = Person.draw(rng), Sitting.draw(rng), FaceTracker(detector)
    search = detector.find_near
    monkeypatch.setattr(detector, "find_near", lambda image: searches.append(1) or search(image))
    for emotion, middle, scale, searched in [
        (Emotion.NEUTRAL, 130 + 120j, 50, 1),
        (Emotion.JOY, 136 + 116j, 50, 1),
        (Emotion.JOY, 200 + 120j, 50, 2),  # Too far to follow.
        (None, 200 + 120j, 50, 3),
        (None, 200 + 120j, 50, 3),
        (Emotion.ANGER, 60 + 60j, 28, 4),  # Too small for the quick search.
    ]:
        seat = replace(sitting, middle=middle, scale=scale)
        image = portrait(person, emotion and emotion.point, seat, rng)
        found, expected = tracker.find(image), detector.find(image)
        assert (found is None, len(searches)) == (emotion is None, searched)
        if found:
            assert (found.x, found.y) == pytest.approx((expected.x, expected.y), abs=5)
