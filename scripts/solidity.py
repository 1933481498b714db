"""Compiles Solidity with solc from npm. As a script, it rewrites the demo's contracts.json."""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from rflow.local import npm

SOLC_VERSION = "0.8.28"
DEMO = Path(__file__).parent.parent / "services" / "rflow" / "demo"
_COMPILE = "process.stdout.write(require(process.argv[1]).compile(require('fs').readFileSync(0, 'utf8')))"


def compile_contracts(source: Path) -> dict[str, Any]:
    """Each contract's ABI and bytecode, by name."""
    settings = {
        "optimizer": {"enabled": True},
        "metadata": {"appendCBOR": False},
        "outputSelection": {"*": {"*": ["abi", "evm.bytecode.object"]}},
    }
    request = json.dumps(
        {"language": "Solidity", "sources": {"it": {"content": source.read_text()}}, "settings": settings}
    )
    solc = npm.installed("solc", SOLC_VERSION) / "solc"
    cached = solc.parent.parent / f"{hashlib.sha256(request.encode()).hexdigest()}.json"
    if not cached.exists():
        with tempfile.NamedTemporaryFile(dir=cached.parent, delete=False) as fresh:
            subprocess.run(["node", "-e", _COMPILE, solc], input=request.encode(), stdout=fresh, check=True)
        Path(fresh.name).replace(cached)
    output = json.loads(cached.read_bytes())
    if errors := [
        found["formattedMessage"] for found in output.get("errors", []) if found["severity"] == "error"
    ]:
        raise SystemExit("\n".join(errors))
    return {
        name: {"abi": contract["abi"], "bytecode": "0x" + contract["evm"]["bytecode"]["object"]}
        for name, contract in output["contracts"]["it"].items()
    }


if __name__ == "__main__":
    (DEMO / "contracts.json").write_text(json.dumps(compile_contracts(DEMO / "Demo.sol")) + "\n")
