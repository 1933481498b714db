"""`rflow demo` and `rflow chain`."""

import asyncio
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import httpx
import typer

from rflow.demo.chain import DemoChain, deploy_contracts
from rflow.demo.ledger import running_ledger
from rflow.demo.story import Story
from rflow.local.anvil import running_anvil
from rflow.stack import run_until_signalled, running_stack
from rflow_chain.hexes import to_address

_DEPOSIT_EVERY = 10


def run_demo(*, once: bool) -> None:
    if not run_until_signalled(lambda: _play(once)) and once:
        raise typer.Exit(1)


def run_chain(port: int, funded: list[str]) -> None:
    addresses = [to_address(each) for each in funded]

    async def serve() -> None:
        with running_anvil(port=port) as url:
            for name, contract in deploy_contracts(url, addresses).items():
                typer.echo(f"{name} is at {contract.address}")
            typer.echo(
                f"A local chain with id 31337 is running at {url}. Ctrl-C ends it, and all that is on it."
            )
            await asyncio.Future()

    run_until_signalled(serve)


async def _play(once: bool) -> None:
    async with AsyncExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="rflow-demo-")))
        folder.chmod(0o711)  # under root, Postgres runs as another user
        project = Path(shutil.copy(Path(__file__).with_name("rflow.yaml"), folder))
        typer.echo("Starting a local chain, a private Postgres and rflow's four services...")
        chain = DemoChain(exits.enter_context(running_anvil()))
        ledger = await exits.enter_async_context(running_ledger())
        own = {**chain.variables, "DEMO_LEDGER": ledger.url}
        (folder / ".env").touch(mode=0o600)
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in own.items()))
        # The demo must never touch a real deployment that the shell happens to point at.
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "RFLOW_TOKEN")
        }
        log = exits.enter_context((folder / "services.log").open("wb"))
        stack = await exits.enter_async_context(running_stack(project, inherited | own, "127.0.0.1", 0, log))
        api = httpx.AsyncClient(
            base_url=f"{stack.url}/v1",
            headers={"Authorization": f"Bearer {stack.token}"},
            trust_env=False,
            timeout=30,
        )
        story = Story(chain, ledger, await exits.enter_async_context(api))
        typer.secho(
            "\nCustomers deposit ETH. rflow books each deposit and pays for it in DEMO tokens.\n", bold=True
        )
        await story.play()
        await story.leave_work()
        _suggest(folder, story.paid_runs[0], once)
        if not once:
            typer.echo(f"The console is at {stack.url}, and its token is in {folder / '.rflow' / 'token'}")
            typer.echo(
                "A list of bonuses waits there for your approval, as will the next deposit, which is large.\n"
            )
            await story.deposit("12.5")
        while not once:
            await story.deposit()
            for _ in range(_DEPOSIT_EVERY):
                await asyncio.sleep(1)
                with suppress(httpx.HTTPError):  # the user may be trying what happens when admin is killed
                    await story.tell_payments()


def _suggest(folder: Path, run_id: str, once: bool) -> None:
    commands = ["rflowctl status", "rflowctl runs ls", f"rflowctl runs show {run_id}"]
    if once:
        typer.echo("\nWithout --once the demo keeps running, and you can try:")
    else:
        typer.echo("\nThe demo keeps running until Ctrl-C. In another terminal, try:")
        commands.insert(0, f"cd {shlex.quote(str(folder))}")
        if shutil.which("rflowctl") is None:
            commands.insert(1, f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
    typer.echo("".join(f"\n  {command}" for command in commands) + "\n")
