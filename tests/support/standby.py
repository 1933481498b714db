"""A primary with a real synchronous standby."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from rflow.local.postgres import Postgres


class Cluster:
    def __init__(self, folder):
        self.primary = Postgres(
            folder / "primary", "test-password", ["fsync=off", "synchronous_standby_names=standby"]
        )
        self.standby = Postgres(folder / "standby", "test-password", ["fsync=off", "cluster_name=standby"])

    @property
    def url(self):
        return self.primary.url().replace("/postgres?", f",127.0.0.1:{self.standby.port}/postgres?")

    def start(self):
        primary, standby = self.primary, self.standby
        primary.start()
        standby._folder.mkdir(mode=0o700)
        if standby._user:
            shutil.chown(standby._folder, standby._user.pw_uid)
        copying = (
            "-D",
            standby._data,
            "--write-recovery-conf",
            "--no-sync",
            "--checkpoint=fast",
            "-d",
            primary.url(),
        )
        standby._must(standby.binaries / "pg_basebackup", *copying)
        standby.start()

    def fail_over(self):
        self.primary.stop("immediate")
        self.standby._must(self.standby.binaries / "pg_ctl", "promote", "-w", "-D", self.standby._data)


@contextmanager
def running_cluster():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.standby.stop("immediate")
            cluster.primary.stop("immediate")
