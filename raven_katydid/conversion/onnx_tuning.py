"""Rewrites that leave an ONNX graph's function alone and make it faster.

Half of a DenseNet's time would go on passes over the first block's activations, which are far larger than the
processor's cache.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from raven_katydid.audio.front_end import DB_PER_NEPER
from raven_katydid.model.graphs import POWER_INPUT

Node = Any


def taking_power(model: Any) -> Any:
    """A graph that begins by turning dB back into power takes the power itself, which saves a tenth of `detect`."""
    graph = _Graph(model.graph)
    (source,) = model.graph.input
    steps, name = [], source.name
    for op_type in ("Transpose", "Mul", "Exp", "Transpose"):
        users = [user for user in graph.users[name] if user.op_type != "Shape"]
        if [user.op_type for user in users] != [op_type]:
            return model
        steps.append(users[0])
        name = users[0].output[0]
    if np.allclose(graph.constants.get(steps[1].input[1], 0), 1 / DB_PER_NEPER):
        for user in graph.users[source.name]:
            user.input[0] = POWER_INPUT
        source.name = POWER_INPUT
        graph.keep([helper.make_node("Identity", [POWER_INPUT], [name]), *graph.nodes])
    return model


def tuned(model: Any) -> Any:
    model = onnx.shape_inference.infer_shapes(model)
    for rewrite in (_fuse_batch_norm, _pool_before_concatenating, _repeat_first_convolution):
        graph = _Graph(model.graph)
        nodes = [new for node in graph.nodes for new in rewrite(graph, node)]
        graph.keep(nodes)
    return model


class _Graph:
    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.nodes = list(graph.node)
        self.constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer}
        self.shapes = {
            one.name: [axis.dim_value for axis in one.type.tensor_type.shape.dim] for one in graph.value_info
        }
        self.users: dict[str, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for name in _inputs(node):
                self.users[name].append(node)

    def only_user(self, node: Node, op_type: str) -> Node | None:
        users = self.users[node.output[0]]
        return (
            users[0]
            if len(users) == 1 and users[0].op_type == op_type and users[0].input[0] == node.output[0]
            else None
        )

    def constant(self, name: str, values: np.ndarray) -> str:
        self.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def keep(self, nodes: list[Node]) -> None:
        """Where two nodes give one output the first stands. Whatever is no longer needed is dropped."""
        first_maker: dict[str, Node] = {}
        for node in nodes:
            first_maker.setdefault(node.output[0], node)
        needed, kept = {output.name for output in self.graph.output}, []
        for node in reversed(first_maker.values()):
            if needed & set(node.output):
                needed.update(_inputs(node))
                kept.append(onnx.NodeProto.FromString(node.SerializeToString()))
        del self.graph.node[:]
        self.graph.node.extend(reversed(kept))
        for number in reversed(range(len(self.graph.initializer))):
            if self.graph.initializer[number].name not in needed:
                del self.graph.initializer[number]


def _inputs(node: Node) -> list[str]:
    """A loop's body also reads tensors from outside it."""
    return [*node.input, *(name for one in node.attribute for inner in one.g.node for name in _inputs(inner))]


def _copy(node: Node, inputs: list[str], output: str) -> Node:
    copy = helper.make_node(node.op_type, inputs, [output], name=f"{output}/made")
    copy.attribute.extend(node.attribute)
    return copy


def _fuse_batch_norm(graph: _Graph, node: Node) -> list[Node]:
    """Keras 3 writes batch norm as a product and a sum. As one operation, ONNX Runtime fuses it with ReLU."""
    addition = graph.only_user(node, "Add") if node.op_type == "Mul" else None
    if addition is None:
        return [node]
    scale, shift = graph.constants.get(node.input[1]), graph.constants.get(addition.input[1])
    channels = graph.shapes.get(node.input[0], [0, 0])[1:2]
    if scale is None or shift is None or not scale.shape == shift.shape == (1, *channels, 1, 1):
        return [node]
    parts = {"scale": scale.ravel(), "shift": shift.ravel(), "mean": np.zeros(channels), "variance": np.ones(channels)}
    names = [graph.constant(f"{node.name}/{part}", values) for part, values in parts.items()]
    return [helper.make_node("BatchNormalization", [node.input[0], *names], addition.output, node.name, epsilon=0.0)]


def _pool_before_concatenating(graph: _Graph, node: Node) -> list[Node]:
    """Batch norm, ReLU, padding and pooling treat each channel alone, so the full-size copy can be skipped."""
    if node.op_type != "Concat" or helper.get_node_attr_value(node, "axis") != 1:
        return [node]
    chain = [node]
    for op_type in ("BatchNormalization", "Relu", "Pad", "AveragePool"):
        if user := graph.only_user(chain[-1], op_type):
            chain.append(user)
    widths = [graph.shapes.get(name, [0, 0])[1] for name in node.input]
    pads = [graph.constants.get(step.input[1]) for step in chain if step.op_type == "Pad"]
    pads_channels = any(amounts is None or amounts[1::4].any() for amounts in pads)
    if chain[-1].op_type != "AveragePool" or not all(widths) or pads_channels:
        return [node]

    nodes, pooled = [], []
    for part, (source, stop) in enumerate(zip(node.input, np.cumsum(widths), strict=True)):
        for step in chain[1:]:
            others = list(step.input[1:])
            if step.op_type == "BatchNormalization":
                shares = [graph.constants[name][stop - widths[part] : stop] for name in others]
                others = [graph.constant(f"{step.name}/{part}/{n}", share) for n, share in enumerate(shares)]
            nodes.append(_copy(step, [source, *others], source := f"{step.output[0]}/{part}"))
        pooled.append(source)
    return [*nodes, _copy(node, pooled, chain[-1].output[0])]


def _repeat_first_convolution(graph: _Graph, node: Node) -> list[Node]:
    """From one channel, convolving again is cheaper than a batch norm, which then folds into the weights."""
    users = graph.users[node.output[0]]
    kernel = graph.constants.get(node.input[1]) if node.op_type == "Conv" else None
    is_shared = len(users) > 1 and all(user.op_type == "BatchNormalization" for user in users)
    if kernel is None or not is_shared or graph.shapes.get(node.input[0], [0, 0])[1] != 1:
        return [node]
    copies = []
    for number, user in enumerate(users):
        user.input[0] = f"{node.output[0]}/{number}"
        # Its own copy of the kernel, or ONNX Runtime would merge the two again.
        own_kernel = graph.constant(f"{user.input[0]}/kernel", kernel)
        copies.append(_copy(node, [node.input[0], own_kernel, *node.input[2:]], user.input[0]))
    return copies
