"""`rflow init`."""

import json
from pathlib import Path

import typer
from eth_account import Account
from eth_account.hdaccount import generate_mnemonic
from eth_account.types import Language

from rflow.testing.localizing import new_secret
from rflow_project.json_schema import json_schema
from rflow_project.variables import VARIABLE
from rflow_values.errors import RflowError, declared

_TEMPLATES = Path(__file__).parent / "templates"
_MADE_UP = ("WEBHOOK_SECRET", "CALLBACK_SECRET", "FUNCTIONS_SECRET", "SIGNAL_SECRET", "BACKEND_TOKEN")
_SCHEMA_LINE = "# yaml-language-server: $schema=./rflow.schema.json\n"


def schema_text() -> str:
    return json.dumps(json_schema(), indent=2) + "\n"


def _env_file(project: str) -> str:
    """A line for each variable that the project reads. Keys and secrets are new, and the rest are to be filled in."""
    account = Account.create()
    values = {
        "RPC_URL": "http://127.0.0.1:8545",
        "FAR_RPC_URL": "http://127.0.0.1:8546",
        "HOT_KEY": (
            f"{account.key.to_0x_hex()}\n# That is a new, empty account. "
            f"Its address is on the next line.\nHOT_ADDRESS={account.address}"
        ),
        **{name: new_secret() for name in _MADE_UP},
        "DEPOSIT_PHRASE": (
            f"'{generate_mnemonic(24, Language.ENGLISH)}'\n# That is a new phrase. Keep a copy: it holds the deposits."
        ),
        "LEDGER_URL": "http://127.0.0.1:8000/credits",
        "CALLBACK_URL": "http://127.0.0.1:8000/settled",
        "RISK_URL": "http://127.0.0.1:8000/risk-checks",
        "PAGERDUTY_URL": "https://events.pagerduty.com",
    }
    return "".join(f"{name}={values.get(name, '')}\n" for name in dict.fromkeys(VARIABLE.findall(project)))


def write(folder: Path, template: str) -> None:
    source = declared(
        {path.parent.name: path.parent for path in sorted(_TEMPLATES.glob("*/rflow.yaml"))},
        template,
        "template",
    )
    project = (source / "rflow.yaml").read_text()
    files = {
        "rflow.yaml": _SCHEMA_LINE + project,
        **{
            path.name: path.read_text()
            for path in sorted(source.iterdir())
            if path.suffix in (".md", ".py", ".csv")
        },
        "rflow.schema.json": schema_text(),
        ".env": _env_file(project),
        ".gitignore": ".env\n*.env\nkeys/\n.rflow/\n__pycache__/\n",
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
                    + (" Make sure that it lists .env, keys.env and keys/." if name == ".gitignore" else "")
                )
                continue
            path.touch(mode=0o600 if name == ".env" else 0o666)
            path.write_text(content)
            typer.echo(f"Wrote {path}")
    except OSError as error:
        raise RflowError(f"cannot write to {folder}: {error.strerror}") from None
    typer.echo(
        "Next: put in your network and contract, then run `rflow validate`, `pytest` and `rflow start`."
    )
