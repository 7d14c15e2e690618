from commands.jobs.fuzz_display import Display
from commands.jobs.workdir import open_findings
from messages.fuzz import Mark
from messages.fuzz_settings import FuzzJob
from tests.fuzzing import sample, target


def test_a_bug_that_comes_back_is_announced_and_not_the_newest(tmp_path, capsys):
    with open_findings(tmp_path, create=True) as store:
        (old, _), (newest, _) = store.add(sample({"star"})), store.add(sample({"match"}))
        store.set_mark(Mark(old, "fixed"))
        display = Display(FuzzJob(workdir=str(tmp_path)), target("3.15.1"), live=False)
        store.set_mark(Mark(old, "new"))
    display.update({"new_findings": 1})
    announced = capsys.readouterr().err
    assert (old in announced, newest in announced) == (True, False)
