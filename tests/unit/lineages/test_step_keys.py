"""The ids that are derived from steps' keys."""

from uuid import UUID, uuid5

import pytest

from rflow_engine.lineages import step_keys

LINEAGE = UUID("0192f0c1-7a3e-7b21-9c4d-5e6f708192a3")


@pytest.mark.parametrize("key", ["pay", "pay/item/7/undo", "pay/item/Zoë 💸", "pay/item/a\0b"])
def test_a_stored_external_id_is_the_standard_uuid5(key):
    first = uuid5(LINEAGE, key)
    assert step_keys.external_id(LINEAGE, key) == first
    assert step_keys.resend_id(first, 2) == uuid5(first, "resend/2")
