"""The rules that the console has in JavaScript, beside Python's."""

import json
import subprocess
from importlib.resources import files

from rflow_engine.sends.calls import is_unlimited


def test_the_console_calls_the_same_allowances_unlimited_as_the_api():
    amounts = [0, *(2**bits + offset for bits in range(1, 257) for offset in (-2, -1, 0))]
    source = (files("rflow_admin.console") / "static/parts/allowance.js").read_text()
    script = f"{source}console.log(JSON.stringify({json.dumps(list(map(str, amounts)))}.map(isUnlimited)));"
    printed = subprocess.check_output(["node", "--input-type=module"], input=script, text=True)
    assert json.loads(printed) == list(map(is_unlimited, amounts))
