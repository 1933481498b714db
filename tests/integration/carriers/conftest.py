import zlib

import pytest

from tests.support.effort import IS_LONG
from tests.support.projects import merge
from tests.support.safe_service import API_KEY, SafeService
from tests.support.safes import VERSIONS, Safe
from tests.support.sink import serving


def pytest_generate_tests(metafunc):
    """The soak gives each test a Safe of each version. Otherwise its name picks one."""
    if "safe" in metafunc.fixturenames:
        one = VERSIONS[zlib.crc32(metafunc.function.__name__.encode()) % len(VERSIONS)]
        versions = [pytest.param(each, marks=pytest.mark.soak) for each in (VERSIONS if IS_LONG else [one])]
        metafunc.parametrize("safe", versions, indirect=True)


@pytest.fixture
def safe(request, chain):
    return Safe(chain, request.param)


@pytest.fixture
async def service(rig, safe):
    """The Safe's service. The rig's project has the Safe as `board`, and tells the sink of proposals."""
    service = SafeService(safe)
    async with serving(service.handle) as url:
        rig.variables |= {"SAFE_SERVICE": url, "SAFE_KEY": API_KEY}
        board = {
            "address": safe.address,
            "proposer": "hot",
            "service": "${SAFE_SERVICE}",
            "api_key": "${SAFE_KEY}",
        }
        channels = {"channels": {"ops": {"webhook": {"url": f"{rig.sink.url}/notices"}}}}
        rig.base = merge(
            rig.base, {"signers": {"board": {"safe": board | {"notify": "ops"}}}, "notifications": channels}
        )
        yield service
        await rig.stop(*rig.services)
