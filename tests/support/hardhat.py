"""Hardhat's node, as a second opinion on what rflow assumes of anvil."""

import re
import subprocess
import threading
from contextlib import contextmanager

from rflow.local import npm
from tests.support.chain import Chain


@contextmanager
def running_hardhat():
    project = npm.installed("hardhat", "2.26.3").parent
    (project / "hardhat.config.js").write_text("module.exports = {};\n")
    command = [project / "node_modules/.bin/hardhat", "node", "--hostname", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as node:
        try:
            url = next(found[0] for line in node.stdout if (found := re.search(r"http://[\d.:]+", line)))
            # It logs every call, and would stop once the pipe was full.
            threading.Thread(target=node.stdout.read, daemon=True).start()
            yield HardhatChain(url)
        finally:
            node.kill()


class HardhatChain(Chain):
    """It cannot replace a block that is past, so a reorg goes back to where `mark` was called."""

    def rpc(self, method, *params):
        return super().rpc(method.replace("anvil_", "hardhat_"), *params)

    def mark(self):
        self._marked = (self.rpc("evm_snapshot"), self.head)

    def replace_blocks_since_mark(self):
        snapshot, block = self._marked
        depth = self.head - block
        self.rpc("evm_revert", snapshot)
        self.pass_time(60)
        self.mine(depth)
