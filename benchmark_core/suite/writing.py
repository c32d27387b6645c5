"""From plain data to YAML that `read_yaml` reads back the same."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from .yaml import MOST_BYTES

_SAFELY_PLAIN = re.compile(r"(?!(?i:yes|no|on|off|none)\Z)[A-Za-z_][\w./-]*", re.ASCII)
"""The library itself quotes what YAML 1.2 would misread. Suites read a few more words as values."""


def write_yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer, yaml.width = _Representer, MOST_BYTES
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(json.loads(json.dumps(data)), text)  # a copy that shares no parts needs no anchors
    return text.getvalue()


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if _SAFELY_PLAIN.fullmatch(text) else '"')

    def represent_mapping(self, tag: Any, mapping: Any, flow_style: Any = None) -> Any:
        return super().represent_mapping(tag, mapping, _flow_style(mapping))

    def represent_sequence(self, tag: Any, sequence: Any, flow_style: Any = None) -> Any:
        return super().represent_sequence(tag, sequence, _flow_style(sequence))


def _flow_style(value: Any) -> bool | None:
    """With None, the library puts it on one line if it holds only plain values."""
    return None if len(str(value)) < 70 else False


_Representer.add_representer(str, _Representer.represent_text)
