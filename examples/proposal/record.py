"""Writes a small Faster R-CNN with random weights, and what MXNet makes of one image.

    .deps/mxnet/bin/python examples/proposal/record.py

detector-symbol.json has a Custom node. The results come from the same network with
_contrib_Proposal in its place.
"""

from pathlib import Path

import mxnet as mx
import numpy as np

HERE = Path(__file__).parent
STRIDE, ANCHORS, WANTED = 8, 6, 12
SETTINGS = {
    "scales": (1.5, 3),
    "ratios": (0.5, 1, 2),
    "threshold": 0.6,
    "rpn_pre_nms_top_n": 100,
    "rpn_post_nms_top_n": WANTED,
    "rpn_min_size": 8,
}


class Proposal(mx.operator.CustomOpProp):  # type: ignore[misc]
    """MXNet writes a Custom node only if it knows that much of the operator."""

    def __init__(self, **attributes: str) -> None:
        super().__init__(need_top_grad=False)

    def list_arguments(self) -> list[str]:
        return ["cls_prob", "bbox_pred", "im_info"]


def convolve(
    x: mx.sym.Symbol, name: str, filters: int, side: int, stride: int = 1
) -> mx.sym.Symbol:
    window = {"kernel": (side, side), "pad": (side // 2, side // 2), "stride": (stride, stride)}
    return mx.sym.Convolution(x, name=name, num_filter=filters, **window)


def detector(is_custom: bool) -> mx.sym.Symbol:
    features = mx.sym.var("data")
    for i in range(3):
        features = mx.sym.relu(convolve(features, f"conv{i}", 8, 3, 2), name=f"relu{i}")
    logits = convolve(features, "rpn_cls_score", 2 * ANCHORS, 1).reshape((0, 2, -1, 0))
    inputs = {
        "cls_prob": mx.sym.softmax(logits, axis=1).reshape((0, 2 * ANCHORS, -1, 0)),
        "bbox_pred": convolve(features, "rpn_bbox_pred", 4 * ANCHORS, 1) * 0.3,
        "im_info": mx.sym.var("im_info"),
    }
    if is_custom:
        rois = mx.sym.Custom(
            op_type="proposal", name="rois", feat_stride=STRIDE, **inputs, **SETTINGS
        )
    else:
        rois = mx.sym.contrib.Proposal(name="rois", feature_stride=STRIDE, **inputs, **SETTINGS)
    pooled = mx.sym.ROIPooling(features, rois, (2, 2), 1 / STRIDE, name="roi_pool")
    scores = mx.sym.FullyConnected(pooled, name="cls_score", num_hidden=3)
    shifts = mx.sym.FullyConnected(pooled, name="bbox_pred", num_hidden=12)
    return mx.sym.Group([rois, mx.sym.softmax(scores, name="cls_prob"), shifts])


def main() -> None:
    mx.operator.register("proposal")(Proposal)
    random = np.random.default_rng(0)
    inputs = {"data": random.normal(size=(1, 3, 48, 64)), "im_info": np.array([[44, 60, 1.0]])}
    reference = detector(is_custom=False)
    shapes = reference.infer_shape(**{name: x.shape for name, x in inputs.items()})[0]
    weights = {
        name: random.normal(0, np.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1, shape)
        for name, shape in zip(reference.list_arguments(), shapes, strict=True)
        if name not in inputs
    }
    arrays = {name: mx.nd.array(x) for name, x in (inputs | weights).items()}
    outputs = [output.asnumpy() for output in reference.eval(**arrays)]
    np.savez(HERE / "expected.npz", **dict(zip(reference.list_outputs(), outputs, strict=True)))
    for name in inputs:
        np.save(HERE / f"{name}.npy", arrays[name].asnumpy())
    detector(is_custom=True).save(str(HERE / "detector-symbol.json"))
    mx.nd.save(str(HERE / "detector-0000.params"), {f"arg:{n}": arrays[n] for n in weights})


if __name__ == "__main__":
    main()
