from tests.support.effort import only_in_soak
from tests.support.following import follow_tutorial


@only_in_soak
async def test_the_tutorial_ends_in_one_payout(tmp_path):
    await follow_tutorial(tmp_path)
