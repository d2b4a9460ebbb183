"""YAML without surprises: `1e-3` is a number, `12:00:00` and `no` are text, keys are unique."""

import re
from typing import Any, ClassVar

import yaml

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError

TAG = "tag:yaml.org,2002:"
# YAML 1.2's core schema, with underscores in numbers and merge keys.
RESOLVERS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+(_[0-9]+)*",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Keep mapping keys as typed, so that a data set may be named `007` or `true`."""
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


class _Dumper(yaml.SafeDumper):
    """A YAML dumper that quotes any text that our loader or YAML 1.1 would read as another type."""


for _name, _pattern in RESOLVERS.items():
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(TAG + _name, re.compile(f"^({_pattern})$"), None)
_Loader.add_constructor(TAG + "int", lambda _, node: int(node.value))


def parse(text: bytes | str) -> Any:
    """Parse a YAML document. An `InputError` names the line of any syntax error."""
    limits.check(
        len(text), limits.YAML_BYTES, "bytes of YAML", "Use globs for long lists of files."
    )
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root)
        return loader.construct_document(root)
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        cause = " ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"line {line} is not valid YAML: {cause}.{advice}") from error
    except yaml.YAMLError as error:
        raise InputError(f"is not UTF-8 text: {str(error).splitlines()[0]}.") from error
    except (RecursionError, ValueError, TypeError) as error:
        raise InputError("has a value that is nested too deeply or doesn't fit its tag.") from error


def items_of(text: str) -> list[str]:
    """The source text of each item of a YAML list."""
    parse(text)
    root = _Loader(text).get_single_node()
    nodes = root.value if isinstance(root, yaml.SequenceNode) else []
    return [text[node.start_mark.index : node.end_mark.index] for node in nodes]


def dump(data: Any) -> str:
    """Serialize data as YAML that `parse` reads back unchanged."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _check_nodes(root: yaml.Node) -> None:
    """Check the size and the keys of a YAML document, counting aliases without expanding them."""
    pending = [root]
    count = 1
    while pending:
        node = pending.pop()
        children = []
        if isinstance(node, yaml.MappingNode):
            _check_keys([key for key, _ in node.value])
            children = [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            children = node.value
        count += len(children)
        limits.check(count, limits.YAML_NODES, "YAML values or more", "Use fewer aliases.")
        pending += children


def _check_keys(keys: list[yaml.Node]) -> None:
    lines: dict[str, int] = {}
    for key in keys:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"line {line} has a key that is not plain text.")
        if key.value in lines:
            raise InputError(
                f"line {line} gives the key {key.value!r} again, after line {lines[key.value]}."
            )
        lines[key.value] = line
