"""What a script needs to try the Python package on the simulated GPU."""

import ctypes
import gc
import os
from ctypes import byref, c_size_t, c_void_p

import aotc
import numpy as np
from aotc._driver import Gpu

cu = ctypes.CDLL(os.path.join(os.environ["AOTC_CUDA_LIBRARY_PATH"], "libcuda.so.1"))
CUDA = {"flags": ["--target=cuda", "--arch=sm_90", "--streams=2"]}
MODEL = "net-symbol.json"
DEVICE_TYPE_AT = 8  # in a DLTensor
ctypes.pythonapi.PyCapsule_GetPointer.restype = c_void_p


def perform(script):
    script()
    gc.collect()  # NumPy lets go of no capsule once Python is ending


def tensor_in(capsule):
    return ctypes.pythonapi.PyCapsule_GetPointer(ctypes.py_object(capsule), b"dltensor")


def made(function, *arguments):
    result = c_void_p()
    assert function(byref(result), *arguments) == 0
    return result


class Foreign:
    """Another library's array, whose values are still on their way, on a stream of its own.

    NumPy makes its capsules, so they do not depend on aotc's idea of one.
    """

    def __init__(self, values, device=0):
        cu.cuInit(0)
        self.gpu, self.values, self.device = Gpu(0), values.copy(order="K"), device
        self.address = self.gpu.allocate(values.nbytes)
        self.__array_interface__ = self.values.__array_interface__ | {"data": (self.address, False)}
        with self.gpu._current():
            self.stream, self.event = made(cu.cuStreamCreate, 1), made(cu.cuEventCreate, 0)
            self.copy(self.address, self.values.ctypes.data)

    def copy(self, to, source):
        cu.cuMemcpyAsync(c_void_p(to), c_void_p(source), c_size_t(self.values.nbytes), self.stream)

    def read(self):
        with self.gpu._current():
            self.copy(self.values.ctypes.data, self.address)
            cu.cuStreamSynchronize(self.stream)
        return self.values

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, *, stream):
        with self.gpu._current():
            cu.cuEventRecord(self.event, self.stream)
            cu.cuStreamWaitEvent(c_void_p(stream), self.event, 0)
        capsule = np.asarray(self).__dlpack__()
        ctypes.c_int32.from_address(tensor_in(capsule) + DEVICE_TYPE_AT).value = 2
        return capsule

    def __del__(self):
        self.read()
        with self.gpu._current():
            cu.cuEventDestroy_v2(self.event)
            cu.cuStreamDestroy_v2(self.stream)
        self.gpu.free(self.address)


class AsIfOnHost:
    """Lets NumPy take a GpuArray's capsule. The view's elements must not be touched."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        ctypes.c_int32.from_address(tensor_in(capsule) + DEVICE_TYPE_AT).value = 1
        return capsule


def refusal(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except aotc.Error as error:
        return str(error)
    raise AssertionError("it was not refused")
