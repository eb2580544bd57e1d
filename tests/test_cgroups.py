import pytest

from ancestral import cgroups


@pytest.mark.parametrize(
    ("group", "folder", "limit", "counts"),
    [
        ("0::/", "", "memory.max", "anon 300\nfile 600\nshmem 200\n"),
        (
            "4:memory:/",
            "memory",
            "memory.limit_in_bytes",
            "total_rss 300\ntotal_cache 600\ntotal_shmem 200\n",
        ),
    ],
)
def test_shared_memory_counts_as_used(tmp_path, group, folder, limit, counts):
    (tmp_path / "groups").write_text(f"{group}\n")
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / limit).write_text("1000\n")
    (tmp_path / folder / "memory.stat").write_text(counts)
    assert [*cgroups.room(str(tmp_path / "groups"), str(tmp_path))] == [500]
