"""Image preprocessing."""

import numpy as np
from drawing import NUMBERS, Call, Defined, draws

PIXELS = ("uint8", *NUMBERS)


def pixels(r, shape, dtypes=PIXELS, special=0.2):
    dtype = r.dtype(dtypes)
    return r.array(shape, dtype, 0, 100 if dtype == "int8" else 255, special)


def image_shape(r, batched=True, most_extent=12):
    batch = r.ints(r.int(0, batched), 1, 3)
    return (*batch, *r.ints(2, 1, most_extent), r.pick(1, 3, 3))


@draws("_image_to_tensor")
def to_tensor(r, op):
    return Call(op, pixels(r, (*image_shape(r)[:-1], r.int(1, 4))))


@draws("_image_normalize")
def normalize(r, op):
    *batch, height, width, channels = image_shape(r)
    mean = tuple(r.float(0, 2) for _ in range(r.pick(1, channels)))
    deviation = tuple(r.float(1, 4) for _ in range(r.pick(1, channels)))
    return Call(op, pixels(r, (*batch, channels, height, width), NUMBERS), mean=mean, std=deviation)


@draws(
    "_image_flip_top_bottom",
    "_image_flip_left_right",
    exception="an odd extent, whose middle MXNet leaves unset, is checked against the definition",
)
def flip(r, op):
    image, axis = pixels(r, image_shape(r, batched=False)), int(op.endswith("left_right"))
    call = Call(op, image)
    return Defined(call, [np.flip(image, axis).copy()]) if image.shape[axis] % 2 else call


@draws(
    "_image_adjust_lighting",
    exception="one channel, which MXNet leaves unset, is checked against the definition",
)
def adjust_lighting(r, op):
    image = pixels(r, image_shape(r, batched=False))
    call = Call(op, image, alpha=tuple(r.float(-0.6, 0.6) for _ in range(3)))
    return Defined(call, [image]) if image.shape[-1] == 1 else call


@draws("_image_crop")
def crop(r, op):
    image = pixels(r, image_shape(r))
    rows, columns = image.shape[-3:-1]
    y, x = r.int(0, rows - 1), r.int(0, columns - 1)
    return Call(op, image, x=x, y=y, width=r.int(1, columns - x), height=r.int(1, rows - y))


@draws("_image_resize")
def resize(r, op):
    *batch, height, width, _ = image_shape(r, most_extent=r.pick(8, 24, 80))
    size = r.pick(r.int(1, 20), r.ints(1, 1, 20), r.ints(2, 1, 30), r.ints(2, 1, 6))
    if r.chance(0.3):
        size = r.ints(2, 1, 12)
        width, height = np.multiply(size, r.pick((2, 2), r.ints(2, 1, 4)))
    elif r.chance(0.15):
        size = (width * r.int(1, 2), height * r.int(1, 2))
    shape = (*batch, height, width, r.pick(1, 2, 3, 3, 4, 8))
    image = pixels(r, shape, ("uint8", "float32", "float32", "float64", "int32"))
    return Call(
        op, image, size=size, keep_ratio=r.maybe(r.flag()), interp=r.maybe(r.int(0, 4), 0.9)
    )
