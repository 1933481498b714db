"""Delivering to a channel that the project declares."""

from collections.abc import Mapping
from dataclasses import replace

import aiohttp

from rflow_channels import delivery
from rflow_channels.alert import Alert
from rflow_project.models.project import Project
from rflow_runtime import secrets


async def deliver(
    session: aiohttp.ClientSession, variables: Mapping[str, str], project: Project, name: str, alert: Alert
) -> None:
    channel = project.channel(name)
    settings = {
        key: secrets.resolve(value, f"notifications.channels.{name}", variables, public_if_literal=True)
        for key, value in channel.settings.items()
    }
    await delivery.deliver(
        session, channel.kind, settings, replace(alert, message=secrets.redact_text(alert.message))
    )
