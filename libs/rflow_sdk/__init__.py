"""Drive rflow from Python, and extend it with functions. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rflow_sdk.callbacks import Callback as Callback
    from rflow_sdk.callbacks import verify_callback as verify_callback
    from rflow_sdk.client import AsyncClient as AsyncClient
    from rflow_sdk.client import Client as Client
    from rflow_sdk.errors import ApiError as ApiError
    from rflow_sdk.errors import Error as Error
    from rflow_sdk.errors import Forbidden as Forbidden
    from rflow_sdk.errors import InvalidCallback as InvalidCallback
    from rflow_sdk.errors import InvalidRequest as InvalidRequest
    from rflow_sdk.errors import KeyConflict as KeyConflict
    from rflow_sdk.errors import NotFound as NotFound
    from rflow_sdk.errors import Refused as Refused
    from rflow_sdk.errors import RunFailed as RunFailed
    from rflow_sdk.errors import RunTimeout as RunTimeout
    from rflow_sdk.errors import Unavailable as Unavailable
    from rflow_sdk.errors import Unreachable as Unreachable
    from rflow_sdk.functions import Context as Context
    from rflow_sdk.functions import Fail as Fail
    from rflow_sdk.functions import Functions as Functions
    from rflow_sdk.functions import Retry as Retry
    from rflow_sdk.handles import AsyncHandle as AsyncHandle
    from rflow_sdk.handles import Handle as Handle

_NAMES = {
    "callbacks": "Callback verify_callback",
    "client": "AsyncClient Client",
    "errors": (
        "ApiError Error Forbidden InvalidCallback InvalidRequest KeyConflict NotFound Refused RunFailed RunTimeout "
        "Unavailable Unreachable"
    ),
    "functions": "Context Fail Functions Retry",
    "handles": "AsyncHandle Handle",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"rflow_sdk has no {name}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
