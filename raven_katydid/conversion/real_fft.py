"""Rewrites a frozen graph's FFT, and what follows it, in real numbers: ONNX has no complex arithmetic."""

from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import tensorflow as tf

_LONGEST_FFT = 8192
_SAME_ON_BOTH_PARTS = {"Identity", "Reshape", "Slice", "StridedSlice", "Transpose", "Squeeze", "ExpandDims"}


def without_complex_numbers(graph: Any) -> Any:
    """A copy of a GraphDef in which each complex tensor is a real and an imaginary one, where that is known how."""
    result = tf.compat.v1.GraphDef(versions=graph.versions, library=graph.library)
    nodes = {node.name: node for node in graph.node}
    parts: dict[str, tuple[str, str]] = {}

    def add(name: str, op: str, *inputs: str) -> str:
        result.node.add(name=name, op=op, input=inputs).attr["T"].type = tf.float32.as_datatype_enum
        return name

    def constant(name: str, values: np.ndarray) -> str:
        node = result.node.add(name=name, op="Const")
        node.attr["dtype"].type = tf.float32.as_datatype_enum
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(values, tf.float32))
        return name

    def fft_length(name: str) -> int:
        node = nodes[name]
        return int(tf.make_ndarray(node.attr["value"].tensor).item()) if node.op == "Const" else 0

    def visit(name: str) -> None:
        node = nodes[name]
        given = [parts.get(source.removesuffix(":0")) for source in node.input]
        first = given[0] if given else None
        if node.op == "RFFT" and 0 < (length := fft_length(node.input[1])) <= _LONGEST_FFT:
            basis = np.fft.rfft(np.eye(length))
            real = add(f"{name}/re", "BatchMatMulV2", node.input[0], constant(f"{name}/cos", basis.real))
            parts[name] = real, add(f"{name}/im", "BatchMatMulV2", node.input[0], constant(f"{name}/sin", basis.imag))
        elif first and node.op in _SAME_ON_BOTH_PARTS:
            parts[name] = f"{name}/re", f"{name}/im"
            for copy_name, source in zip(parts[name], first, strict=True):
                copy = result.node.add()
                copy.CopyFrom(node)
                copy.name, copy.input[0], copy.attr["T"].type = copy_name, source, tf.float32.as_datatype_enum
        elif first and node.op == "Conj":
            parts[name] = first[0], add(f"{name}/im", "Neg", first[1])
        elif first and node.op == "Mul" and (second := given[1]):
            rr, ri, ir, ii = (add(f"{name}/{a}{b}", "Mul", first[a], second[b]) for a in (0, 1) for b in (0, 1))
            parts[name] = add(f"{name}/re", "Sub", rr, ii), add(f"{name}/im", "AddV2", ri, ir)
        elif first and node.op in ("Real", "Imag"):
            add(name, "Identity", first[node.op == "Imag"])
            return
        elif first and node.op == "ComplexAbs":
            squares = [add(f"{name}/{number}", "Square", part) for number, part in enumerate(first)]
            add(name, "Sqrt", add(f"{name}/sum", "AddV2", *squares))
            return
        # The complex node stays for any user of it that was not rewritten, and is otherwise pruned.
        result.node.append(node)

    sources = {name: [source.lstrip("^").split(":")[0] for source in node.input] for name, node in nodes.items()}
    for name in TopologicalSorter(sources).static_order():
        visit(name)
    return result
