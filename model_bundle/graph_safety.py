"""Whether a stranger's graph only computes. Checked on the file, before anything is loaded or run."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tensorflow.python.framework import op_def_registry

_HARMLESS_STATEFUL = re.compile(
    r"Assert|CheckNumerics(V2)?|(Stateful)?PartitionedCall|If|While|Case|NoOp|Timestamp|VarHandleOp|Variable(V2)?"
    r"|(Read|Assign(Add|Sub)?|VarIsInitialized)(Variable)?Op|VariableShape|DisableCopyOnRead|Resource(Gather|Scatter)\w*"
    r"|Random\w+|TruncatedNormal|Tensor(Array|List)\w*|Stack\w*|(Mutable)?HashTable\w*|LookupTable\w+|InitializeTable(V2)?"
)
_OUTSIDE_WORLD = re.compile(r"File|PyFunc|Dataset|Debug|ImmutableConst|Vocab|Remap|^Xla")
_RESTORING = frozenset({"Restore", "RestoreV2", "RestoreSlice"})
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op", "table_initializer")


def unsafe_operations(meta_graph: Any) -> list[str]:
    """Operations that loading or running the model would reach, and that could touch files or run Python.

    Every SavedModel also holds operations that save it, but nothing reaches those.
    """
    run = [tensor.name for signature in meta_graph.signature_def.values() for tensor in signature.outputs.values()]
    for name in _INIT_COLLECTIONS:
        if name in meta_graph.collection_def:
            run += meta_graph.collection_def[name].node_list.value
    reached = set(_operations(meta_graph.graph_def, run))
    reached |= set(_operations(meta_graph.graph_def, [meta_graph.saver_def.restore_op_name])) - _RESTORING
    return sorted(filter(_is_unsafe, reached))


def _is_unsafe(operation: str) -> bool:
    definition = op_def_registry.get(operation)
    if definition is None or _OUTSIDE_WORLD.search(operation):
        return True
    return bool(definition.is_stateful and not _HARMLESS_STATEFUL.fullmatch(operation))


def _operations(graph: Any, roots: Iterable[str]) -> Iterator[str]:
    nodes = {node.name: node for node in graph.node}
    functions = {function.signature.name: function for function in graph.library.function}

    def named(inputs: Iterable[str]) -> list[Any]:
        return [node for name in inputs if (node := nodes.pop(name.lstrip("^").split(":")[0], None))]

    waiting = [(node, True) for node in named(roots)]
    called: set[str] = set()
    while waiting:
        node, is_top_level = waiting.pop()
        if node.op not in functions or op_def_registry.get(node.op):
            yield node.op
        if is_top_level:
            waiting += [(source, True) for source in named(node.input)]
        references = [one.name for value in node.attr.values() for one in (value.func, *value.list.func)]
        for name in {node.op, *references} & functions.keys() - called:
            called.add(name)
            waiting += [(inner, False) for inner in functions[name].node_def]
