from contextlib import closing

from actors.stats.store import StatsStore


def test_zero_is_a_seed_like_any_other(cli, tmp_path):
    for flags in (["--seed", "0"], []):
        cli("fuzz", "--target", "3.15.1", "--workdir", ".", "--workers", "1", "--duration", "0.1", *flags)
    with closing(StatsStore(tmp_path)) as store:
        given, drawn = (int(run.seed) for run in store.runs())
    assert given == 0 < drawn
