"""The limits on memory that a container or a cluster's scheduler sets, which Linux enforces by killing."""

import os
from collections.abc import Iterator
from contextlib import suppress

# By a hierarchy's controllers: its folder, its file with the limit, and its counts of what cannot be
# freed. Shared memory is listed as cache, but has no file on disk to go back to.
_VERSIONS = {
    "": ("", "memory.max", ("anon", "shmem")),
    "memory": ("/memory", "memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


def room(groups: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup") -> Iterator[int]:
    """The bytes that are left under the limit of each control group that holds this process."""
    for _, controllers, path in (line.split(":", 2) for line in _text(groups).splitlines()):
        if controllers in _VERSIONS:
            mount, limit_file, used = _VERSIONS[controllers]
            steps = path.rstrip("/").split("/")
            for folder in (root + mount + "/".join(steps[: end + 1]) for end in range(len(steps))):
                if (limit := _text(os.path.join(folder, limit_file)).strip()).isdigit():
                    counts = dict(map(str.split, _text(os.path.join(folder, "memory.stat")).splitlines()))
                    yield int(limit) - sum(int(counts.get(name, 0)) for name in used)


def _text(path: str) -> str:
    with suppress(OSError), open(path) as file:
        return file.read()
    return ""
