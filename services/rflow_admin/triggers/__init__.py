"""The triggers that a request fires. Each kind has a module of its name here, with the routes that fire it."""

from fastapi import APIRouter

from rflow_project.models.kinds import service_part
from rflow_project.models.trigger import RequestTrigger
from rflow_project.triggers import TRIGGERS

ROUTERS = [
    service_part(__name__, model, "router", APIRouter)
    for model in TRIGGERS.values()
    if issubclass(model, RequestTrigger)
]
