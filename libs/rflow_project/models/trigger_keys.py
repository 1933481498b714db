"""The `trigger` of a workflow: a map with the key of exactly one kind."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from rflow_project.models.base import Model
from rflow_project.models.kinds import field_name, model_with_keys
from rflow_project.models.trigger import Trigger
from rflow_project.triggers import TRIGGERS
from rflow_values.errors import BadValue

_NESTED = [model for model in TRIGGERS.values() if not model.is_inline]
_INLINE = {name: model for model in TRIGGERS.values() if model.is_inline for name in model.model_fields}

if TYPE_CHECKING:
    _Keys = Model
else:
    _Keys = model_with_keys(
        "_Keys",
        _NESTED,
        {
            name: (info.rebuild_annotation() | None, Field(None, description=info.description))
            for name, model in _INLINE.items()
            for info in [model.model_fields[name]]
        },
    )


class TriggerKeys(_Keys):
    @cached_property
    def chosen(self) -> Trigger:
        model = TRIGGERS[self.one_of(*map(field_name, TRIGGERS.values()), what="trigger")]
        if model.is_inline:
            given = {name: value for name in model.model_fields if (value := getattr(self, name)) is not None}
            return model.model_construct(**given)
        trigger: Trigger = getattr(self, field_name(model))
        return trigger

    @model_validator(mode="before")
    @classmethod
    def _bare_kind(cls, data: Any) -> Any:
        """A kind with no settings may be written as its name alone."""
        for model in _NESTED:
            if not model.model_fields and data in (model.kind, {model.kind: None}):
                return {model.kind: {}}
        return data

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        chosen = self.chosen
        for name, owner in _INLINE.items():
            if getattr(self, name) is not None and not isinstance(chosen, owner):
                inside = "".join(
                    f", or inside {model.kind}" for model in _NESTED if name in model.model_fields
                )
                raise BadValue(f"{name} goes beside {owner.kind}{inside}. Move it.")
        return self
