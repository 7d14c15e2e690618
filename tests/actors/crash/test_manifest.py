import pytest

from actors.crash.manifest import MANIFEST, update_folder


@pytest.mark.parametrize("manifest", [None, b"", b'{"report.md": "an earlier hash"}'])
def test_a_file_that_a_killed_run_wrote_is_not_taken_for_the_users(tmp_path, manifest):
    (tmp_path / "report.md").write_bytes(b"first")
    if manifest is not None:
        (tmp_path / MANIFEST).write_bytes(manifest)
    update_folder(tmp_path, {"report.md": b"first"})
    update_folder(tmp_path, {"report.md": b"second"})
    assert (tmp_path / "report.md").read_bytes() == b"second"
