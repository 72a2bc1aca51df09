"""A real Dask scheduler and its workers, on the loopback interface alone and with no dashboard."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
from distributed import Client

LOOPBACK = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"


class LocalDask:
    def __init__(self, folder):
        self.folder, self.processes, self.client = folder, [], None

    def start(self, workers):
        file = self.folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port=0", f"--scheduler-file={file}")
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)
        if workers:
            self.add_workers(workers)

    def add_workers(self, count):
        expected = len(self.client.nthreads()) + count
        for _ in range(count):
            self._dask("worker", self.address, "--nthreads=1", f"--local-directory={self.folder}")
        self.client.wait_for_workers(expected, timeout=300)

    def _dask(self, *words):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log, env=environment))
        return self.processes[-1]

    def family(self):
        parents = [psutil.Process(process.pid) for process in self.processes if process.poll() is None]
        return [each for parent in parents for each in (parent, *parent.children(recursive=True))]

    def stop(self):
        if self.client:
            self.client.close()
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self.processes:
            process.wait()


@contextmanager
def local_dask(folder, workers=2):
    dask = LocalDask(folder)
    try:
        dask.start(workers)
        yield dask
    finally:
        dask.stop()
