"""The parameters of a network that mean the same for our learners and for `sb3-*`."""

from typing import Any, Self

from pydantic import Field, model_validator

from benchmark_core import ImportPath, Params


class NetworkParams(Params):
    layer_norm: bool = Field(False, description="Standardise each hidden dense layer's output, before its activation.")
    features_extractor_class: ImportPath | None = Field(
        None, description="A features extractor, written as for SB3, to replace the encoder: `nets.MyEncoder`."
    )
    features_extractor_kwargs: dict[str, Any] = Field({}, description="That class's arguments, after the space.")

    @model_validator(mode="after")
    def _arguments_have_a_class(self) -> Self:
        if self.features_extractor_kwargs and not self.features_extractor_class:
            raise ValueError("features_extractor_kwargs needs features_extractor_class; name the class, or remove them")
        return self
