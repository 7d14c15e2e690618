import structlog

from supervisor import logs
from tests.conftest import read_events


def test_each_line_has_the_four_keys_whatever_it_holds(events):
    structlog.get_logger().warning("odd", path="caf\udce9\n100%s")
    (event,) = events()
    assert list(event)[:4] == ["timestamp", "level", "event", "actor"]
    assert "100%s" in event["path"]


def test_the_log_is_bounded_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_BYTES", 2000)
    logs.configure_logging(tmp_path / "log.jsonl")
    for number in range(500):
        structlog.get_logger().info("tick", number=number)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 2000 * (logs.BACKUPS + 1)
    assert read_events(tmp_path / "log.jsonl")[-1]["number"] == 499
