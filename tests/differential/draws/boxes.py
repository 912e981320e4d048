"""Anchors, proposals, and the suppression, overlap and matching of boxes."""

import numpy as np
from drawing import FLOATS, SPECIAL_VALUES, Call, draws

FORMATS = ("corner", "center")
COARSE_HALVES = "float16 coordinates are multiples of 1/4: only MXNet rounds each step"
ORDERED_SCORES = "no NaN scores: they leave MXNet's sort with no defined order"


def coarse(r, shape, dtype, low, high, steps=4):
    """Multiples of 1 / steps, which make ties likely and are exact even in float16."""
    return np.asarray(r.whole(shape, dtype, low * steps, high * steps) / steps, dtype)


def values(r, shape, dtype, low, high):
    if dtype == "float16" or r.chance(0.3):
        return coarse(r, shape, dtype, low, high)
    return r.finite(shape, dtype, low, high)


def spoilt(r, array, specials=SPECIAL_VALUES):
    return r.sprinkle(array, specials) if r.chance(0.25) else array


def boxes(r, shape, dtype, box_format="corner"):
    """Crowded enough to overlap. Now and then some are empty or inside out."""
    start = values(r, (*shape, 2), dtype, r.pick(0, -1), 1)
    size = values(r, (*shape, 2), dtype, r.pick(1, 1, 0, -1), 2)
    return np.concatenate([start, size if box_format == "center" else start + size], -1)


def box_count(r):
    return r.pick(r.int(1, 8), r.int(1, 40), r.int(50, 300))


def floats(r, low, high, count):
    return tuple(r.float(low, high) for _ in range(count))


@draws("_contrib_MultiBoxPrior")
def prior(r, op):
    return Call(
        op,
        r.array(r.shape(4, 5)),
        sizes=r.maybe(floats(r, 0.05, 1.2, r.int(1, 4)), 0.8),
        ratios=r.maybe(floats(r, 0.2, 3, r.int(1, 4)), 0.8),
        clip=r.maybe(r.flag()),
        steps=r.maybe(r.pick(floats(r, 0.01, 0.5, 2), (-1, -1), (0, 0.2))),
        offsets=r.maybe(floats(r, 0, 1, 2)),
    )


@draws("_contrib_MultiBoxDetection")
def detection(r, op):
    batch, classes, count = r.int(1, 3), r.int(1, 6), box_count(r)
    scores = values(r, (batch, classes, count), "float32", r.pick(0, 0, -2), 1)
    offsets = r.array((batch, 4 * count)) if r.chance(0.7) else np.zeros((batch, 4 * count), "f")
    return Call(
        op,
        spoilt(r, scores),
        offsets,
        spoilt(r, boxes(r, (1, count), "float32") / r.pick(1, 2, 4)),
        clip=r.maybe(r.flag()),
        threshold=r.maybe(r.pick(r.float(0, 1), 0.5, -2)),
        background_id=r.maybe(r.int(-1, 2), 0.3),
        nms_threshold=r.maybe(r.pick(r.float(0, 1), r.float(0, 1), 0.25, 1, 0, 1.5)),
        force_suppress=r.maybe(r.flag()),
        variances=r.maybe(floats(r, 0.05, 0.5, 4)),
        nms_topk=r.maybe(r.int(-1, count + 1)),
    )


@draws("_contrib_box_nms", exception=COARSE_HALVES)
def suppression(r, op):
    dtype, in_format = r.dtype(FLOATS), r.pick(*FORMATS)
    shape, width = (*r.ints(r.int(0, 2), 1, 3), box_count(r)), r.int(5, 8)
    first = r.int(0, width - 4)
    others = [int(i) for i in r.state.permutation(width) if not first <= i < first + 4]
    data = values(r, (*shape, width), dtype, r.pick(0, -1), 1)
    data[..., first : first + 4] = boxes(r, shape, dtype, in_format)
    id_index = r.maybe(others[1], 0.8) if width > 5 else None
    if id_index is not None:
        data[..., id_index] = coarse(r, shape, dtype, -1, r.pick(2, 200), r.pick(1, 1, 2))
    threshold = r.pick(0.25, 0.5, 0, 1, -0.5) if dtype == "float16" or r.flag() else r.float(0, 1)
    return Call(
        op,
        spoilt(r, data),
        overlap_thresh=r.maybe(threshold),
        valid_thresh=r.maybe(r.pick(r.float(-1, 1), 0.5, "-inf")),
        topk=r.maybe(r.int(-1, shape[-1] + 1)),
        coord_start=first,
        score_index=others[0],
        id_index=id_index,
        background_id=r.maybe(r.int(-1, 2)),
        force_suppress=r.maybe(r.flag()),
        in_format=in_format,
        out_format=r.maybe(r.pick(*FORMATS)),
    )


@draws("_contrib_box_iou", exception=COARSE_HALVES)
def overlap(r, op):
    dtype, box_format = r.dtype(FLOATS), r.pick(*FORMATS)
    sides = [spoilt(r, boxes(r, r.shape(1, 2), dtype, box_format)) for _ in range(2)]
    return Call(op, *sides, format=r.maybe(box_format, 0.9))


@draws("_contrib_box_decode")
def decode(r, op):
    dtype, count, box_format = r.dtype(FLOATS), r.int(1, 40), r.pick(*FORMATS)
    return Call(
        op,
        r.array((r.int(1, 3), count, 4), dtype, -2, 2),
        spoilt(r, boxes(r, (1, count), dtype, box_format)),
        **{f"std{i}": r.maybe(r.float(0.05, 1.5)) for i in range(4)},
        clip=r.maybe(r.float(-1, 2)),
        format=r.maybe(box_format, 0.9),
    )


@draws("_contrib_bipartite_matching", exception=ORDERED_SCORES)
def matching(r, op):
    scores = values(r, r.shape(2, 4, 7), r.dtype(FLOATS), -1, 1)
    return Call(
        op,
        spoilt(r, scores, (0.0, -0.0, np.inf, -np.inf)),
        threshold=r.pick(r.float(-1, 1), 0.5, 1e-12),
        is_ascend=r.maybe(r.flag()),
        topk=r.maybe(r.int(-1, 4)),
    )


@draws("_contrib_Proposal", "_contrib_MultiProposal", exception=ORDERED_SCORES)
def proposal(r, op):
    images = r.int(1, 3) if "Multi" in op else 1
    cells, stride = r.ints(2, 1, r.pick(2, 7)), r.pick(16, 16, 8, 5)
    ratios = r.maybe(floats(r, 0.3, 3, r.int(1, 3)), 0.8)
    scales = r.maybe(r.pick(floats(r, 0.5, 6, r.int(1, 3)), (1, 2)), 0.8)
    anchors = len(ratios or range(3)) * len(scales or range(4))
    scores = values(r, (images, 2 * anchors, *cells), "float32", 0, 1)
    info = r.finite((images, 3), "float32", 0.6, 1.05) * np.array([*cells, 1], "f")
    info[:, :2] = np.round(info[:, :2] * stride)
    return Call(
        op,
        spoilt(r, scores, (0.0, -0.0, np.inf, -np.inf, -1)),
        r.array((images, 4 * anchors, *cells), "float32", -0.6, 0.6) * np.float32(r.chance(0.85)),
        info,
        rpn_pre_nms_top_n=r.maybe(r.int(-1, 80)),
        rpn_post_nms_top_n=r.maybe(r.int(1, 30), 0.9),
        threshold=r.maybe(r.float(0, 1)),
        rpn_min_size=r.maybe(r.int(0, 20), 0.8),
        scales=scales,
        ratios=ratios,
        feature_stride=stride,
        output_score=r.maybe(r.flag()),
        iou_loss=r.maybe(r.flag()),
    )
