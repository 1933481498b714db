"""`rflow init`."""

import json
from pathlib import Path

import typer
from eth_account import Account

from rflow_project.json_schema import json_schema
from rflow_values.errors import RflowError

_TEMPLATES = Path(__file__).parent / "templates"
_SCHEMA_LINE = "# yaml-language-server: $schema=./rflow.schema.json\n"


def schema_text() -> str:
    return json.dumps(json_schema(), indent=2) + "\n"


def write(folder: Path) -> None:
    account = Account.create()
    files = {
        "rflow.yaml": _SCHEMA_LINE + (_TEMPLATES / "starter" / "rflow.yaml").read_text(),
        "rflow.schema.json": schema_text(),
        ".env": (
            "RPC_URL=http://127.0.0.1:8545\n"
            f"# A new, empty account: {account.address}\nHOT_KEY={account.key.to_0x_hex()}\n"
        ),
        ".gitignore": ".env\n.rflow/\n",
    }
    if (folder / "rflow.yaml").exists():
        raise RflowError(f"{folder / 'rflow.yaml'} already exists. Nothing was written.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            path = folder / name
            if path.exists():
                typer.echo(
                    f"Kept {path} as it is."
                    + (" Make sure that it lists .env." if name == ".gitignore" else "")
                )
                continue
            path.touch(mode=0o600 if name == ".env" else 0o666)
            path.write_text(content)
            typer.echo(f"Wrote {path}")
    except OSError as error:
        raise RflowError(f"cannot write to {folder}: {error.strerror}") from None
    typer.echo("Next: put in your network and contract, then run `rflow validate` and `rflow start`.")
