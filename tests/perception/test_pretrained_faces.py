import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from tests.support import ROOT, cli, require
from trialtree.core.errors import InputError
from trialtree.perception.faces import expression_net
from trialtree.perception.faces.emotions import Emotion, emotion_at
from trialtree.perception.faces.expression_net import FILES, NAME, ExpressionNet
from trialtree.perception.faces.folders import read_faces
from trialtree.perception.faces.readers import open_reader
from trialtree.perception.faces.training import FaceSample, score

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("face_weights")]
LONDON = ROOT.parent / "shared/data/faces"


@pytest.fixture
def london():
    require(LONDON.is_dir(), "the photographs in ../shared/data/faces")
    return LONDON


def test_it_reads_three_strangers_in_four(london):
    result = json.loads(cli("faces", "score", "pretrained", london, "--json").stdout)
    assert result["images"] > 120
    assert result["right_reaction"] > 0.75


def test_calibrating_teaches_it_faint_smiles_which_it_then_reads_in_another_light(london):
    stranger, samples = open_reader("pretrained"), read_faces(london)[0]
    missed = [
        one.person
        for one in samples
        if emotion_at(one.point) is not Emotion.NEUTRAL
        and stranger.read(one.face).emotion is Emotion.NEUTRAL
    ]
    shade = np.linspace(0.45, 0.95, 96)
    before, after = [], []
    for person in missed[:6]:
        own = [one for one in samples if one.person == person]
        sittings = [FaceSample(one.face, one.point, name) for one in own for name in "ab"]
        stranger.adapt(sittings)[0].save(Path("mine"))
        relit = [FaceSample((one.face * shade).astype(np.uint8), one.point, "") for one in own]
        before.append(score(stranger, relit).right_reaction)
        after.append(score(open_reader("mine"), relit).right_reaction)
    assert np.mean(before) < 0.7
    assert np.mean(after) > 0.8


def test_it_is_downloaded_once_and_refused_if_its_bytes_differ(face_models, monkeypatch):
    served = Path(shutil.copytree(face_models / NAME, "served")).absolute()
    monkeypatch.delenv("TRIALTREE_MODELS")
    monkeypatch.setenv("TORCH_HOME", "cache")
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            monkeypatch.setattr(expression_net, "SOURCE", f"http://127.0.0.1:{server.server_port}/")
            (served / FILES[1]).write_bytes(b"other")
            with pytest.raises(InputError, match="not the face reader's files"):
                ExpressionNet.load()
            shutil.copy(face_models / NAME / FILES[1], served)
            downloaded = ExpressionNet.load()
        finally:
            server.shutdown()
    assert (ExpressionNet.load().head == downloaded.head).all()
    shutil.rmtree("cache")
    with pytest.raises(InputError, match=r"could not be downloaded.*TRIALTREE_MODELS"):
        ExpressionNet.load()
