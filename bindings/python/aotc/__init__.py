"""Compiles MXNet and ONNX models ahead of time, and runs them on NumPy arrays.

>>> plan = aotc.compile("models/digits", shapes={"data": ("N", 1, 8, 8)})
>>> (scores,) = plan(np.load("models/digits/samples.npy"))
>>> scores.argmax(axis=1)
array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
"""

from aotc._arrays import Extent, Signature, TensorType
from aotc._compile import compile, inspect, verify
from aotc._errors import Error, Status
from aotc._gpu_arrays import GpuArray
from aotc._operators import Operator, span
from aotc._plan import Plan, ShapeSet, load
from aotc._profiler import Domain, Profiler
from aotc._runtime import VERSION
from aotc._state import State
from aotc._tables import Table

__version__ = VERSION

__all__ = [
    "Domain",
    "Error",
    "Extent",
    "GpuArray",
    "Operator",
    "Plan",
    "Profiler",
    "ShapeSet",
    "Signature",
    "State",
    "Status",
    "Table",
    "TensorType",
    "compile",
    "inspect",
    "load",
    "span",
    "verify",
]
