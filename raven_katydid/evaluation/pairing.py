"""Pairing calls and detections of one class, one to one.

A pair overlaps in frequency, and has a time IoU of at least `LEAST_IOU` once both boxes last `SHORTEST_S`. There are as
many pairs as there can be, and where that leaves a choice, the closer fit is preferred.
"""

import numpy as np
from numpy.typing import NDArray

from raven_katydid.evaluation.boxes import Boxes, Rows, best_of_each, overlapping, time_iou

LEAST_IOU = 0.3
SHORTEST_S = 0.01
"""With a few seconds on the screen, this is a few pixels. Nobody draws a shorter box's edges reliably."""
_ROUNDS = 4


def pair(calls: Boxes, detections: Boxes) -> tuple[Rows, Rows]:
    """The rows of the paired calls, and of their detections."""
    calls, detections = calls.lengthened(SHORTEST_S), detections.lengthened(SHORTEST_S)
    call, detection = overlapping(calls, detections)
    iou = time_iou(calls[call], detections[detection])
    fits = iou >= LEAST_IOU - 1e-6
    call, detection, iou = call[fits], detection[fits], iou[fits]
    taken, is_maximal = _closest_first(call, detection, iou)
    if not is_maximal:
        taken = _completed(call, detection, taken)
    return call[taken], detection[taken]


def _closest_first(call: Rows, detection: Rows, iou: NDArray[np.float64]) -> tuple[NDArray[np.bool_], bool]:
    """The links whose ends are each other's best, and whether that leaves no call, or no detection, without one."""
    taken, free = np.zeros(len(call), bool), np.arange(len(call))
    for _ in range(_ROUNDS):
        for_calls, for_detections = (best_of_each(ends[free], iou[free]) for ends in (call, detection))
        taken[free[np.intersect1d(for_calls, for_detections, assume_unique=True)]] = True
        free = free[~np.isin(call[free], call[taken]) & ~np.isin(detection[free], detection[taken])]
    return taken, any(np.isin(ends, ends[taken]).all() for ends in (call, detection))


def _completed(call: Rows, detection: Rows, taken: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A maximum matching replaces the taken links, but only in those chains of links where it pairs more."""
    from scipy.sparse import csgraph, csr_array

    most = csgraph.maximum_bipartite_matching(csr_array((np.ones(len(call)), (call, detection))))[detection] == call
    ends = call[taken | most], call.max() + 1 + detection[taken | most]
    size = call.max() + detection.max() + 2
    count, chain_of = csgraph.connected_components(csr_array((np.ones(len(ends[0])), ends), (size, size)), False)
    chain = chain_of[call]
    pairs_more = np.bincount(chain, most, count) > np.bincount(chain, taken, count)
    return np.where(pairs_more[chain], most, taken)
