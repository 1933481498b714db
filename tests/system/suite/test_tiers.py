"""The tiers' own guard, in a pytest of its own."""

import re
import shutil

from tests.support import processes, tiers

PROGRAM = "subprocess.run([{!r}])"
CASES = {
    "unit/test_port.py": (
        "socket.create_server(('127.0.0.1', 0))",
        "listens on a port. Move it to tests/journal",
    ),
    "unit/test_postgres.py": (PROGRAM.format("bin/pg_ctl"), "runs pg_ctl. Move it to tests/journal"),
    "journal/test_anvil.py": (PROGRAM.format("bin/anvil"), "runs anvil. Move it to tests/integration"),
    "integration/test_rflow.py": (PROGRAM.format("bin/rflow"), "runs rflow. Move it to tests/system"),
    "elsewhere/test_lost.py": ("pass", "this test is in no tier"),
    "system/test_allowed.py": (PROGRAM.format("true"), "PASSED"),
}


async def test_a_test_that_starts_more_than_its_tier_allows_is_told_where_to_move(tmp_path):
    for name, (statement, _) in CASES.items():
        path = tmp_path / "tests" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"import socket, subprocess\ndef test(): {statement}\n")
    (support := tmp_path / "tests/support").mkdir()
    shutil.copy(tiers.__file__, support)
    variables = {"PYTHONPATH": str(support), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "300"}
    done = await processes.run("pytest", "-p", "tiers", "-rA", cwd=tmp_path, variables=variables)
    for name, (_, expected) in CASES.items():
        (outcome,) = re.findall(rf"^[A-Z]+ tests/{name}.*", done.stdout, re.MULTILINE)
        assert expected in outcome
