import shutil

import pytest
from lxml import html

import trialtree
from tests.support import CORRIDOR
from trialtree.launcher.report import write_report
from trialtree.launcher.storage.export import rows


def page(*runs):
    return html.fromstring(write_report(runs, "report.html").read_text(encoding="utf-8"))


def test_it_is_self_contained_and_animates_the_first_and_the_best_throw(trained):
    report = page(trained.run)
    assert all(source.startswith("data:") for source in report.xpath("//@src | //@href"))
    best = max(rows(trained.run), key=lambda row: (row["true_success"], row["reward"] or -1e99))
    clips = "//figure[starts-with(div/@aria-label, 'Animation')]"
    captions = report.xpath(f"{clips}/figcaption/b/text()")
    assert captions == ["First: trial 1, failure", f"Best: trial {best['trial']}, success"]
    for clip in report.xpath(clips):
        assert len(set(clip.xpath("div/img/@src"))) > 20


@pytest.mark.slow
def test_several_runs_share_a_page_and_their_names_stay_text(trained):
    shutil.copytree(trained.run, "<script>$x^{ 실험")
    report = page("<script>$x^{ 실험", trialtree.run(CORRIDOR).run)
    assert not report.xpath("//script")
    assert "<script>$x^{ 실험" in report.xpath("//h2/text()")


@pytest.mark.slow
def test_runs_with_nothing_to_show_still_get_a_page():
    def stop(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trialtree.run("bottle-flip", out="empty", on_progress=stop)
    blind = trialtree.run("bottle-flip", trials=2, settings={"rig.camera.x": 9})
    assert "2 unobserved" in page("empty", blind.run).text_content()


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ballistic", "success-net", "random"])
def test_a_ball_throw_has_a_map_of_goals_and_contours_where_its_learner_predicts(learner):
    settings = {"learner.candidates": 1000} if learner == "success-net" else {}
    result = trialtree.run("ball-throw", learner=learner, settings=settings, trials=3)
    captions = page(result.run).xpath("//figcaption/b/text()")
    assert "Success by the goal's place" in captions
    assert ("What the learner predicts" in captions) == (learner != "random")
