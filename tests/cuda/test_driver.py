"""The simulated driver's own rules, each broken on purpose in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest
from simulation import FAULT, libraries

START = """
import ctypes, os, sys
from ctypes import byref, c_size_t, c_void_p
cu = ctypes.CDLL(sys.argv[1])
def made(function, *arguments):
    handle = c_void_p()
    assert function(byref(handle), *arguments) == 0
    return handle
cu.cuInit(0)
context = made(cu.cuDevicePrimaryCtxRetain, 0)
cu.cuCtxPushCurrent_v2(context)
one, two = made(cu.cuStreamCreate, 1), made(cu.cuStreamCreate, 1)
event, memory = made(cu.cuEventCreate, 0), made(cu.cuMemAlloc_v2, c_size_t(8))
host, graph = ctypes.create_string_buffer(8), c_void_p()
def fill(stream, count=8): return cu.cuMemsetD8Async(memory, 1, c_size_t(count), stream)
def fetch(stream): return cu.cuMemcpyAsync(host, memory, c_size_t(8), stream)
def order(first, second):
    cu.cuEventRecord(event, first)
    return cu.cuStreamWaitEvent(second, event, 0)
def begin(stream): return cu.cuStreamBeginCapture_v2(stream, 1)
def end(stream): return cu.cuStreamEndCapture(stream, byref(graph))
def release():
    cu.cuMemFree_v2(memory), cu.cuEventDestroy_v2(event)
    cu.cuStreamDestroy_v2(one), cu.cuStreamDestroy_v2(two)
    cu.cuCtxPopCurrent_v2(None), cu.cuDevicePrimaryCtxRelease_v2(0)
sync = cu.cuStreamSynchronize
"""


@pytest.fixture
def perform(program):
    def run(script):
        driver = libraries(program) / "libcuda.so.1"
        command = [sys.executable, "-ISu", "-c", START + script, driver]
        return subprocess.run(
            command, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
        )

    return run


@pytest.mark.parametrize(
    "script",
    [
        "assert not hasattr(cu, 'cuMemAlloc') and not hasattr(cu, 'cuGraphInstantiate')",
        "fetch(one); sync(one); assert host.raw == b'\\xff' * 8",
        "fill(one); fetch(one); assert not any(host.raw); sync(one); assert all(host.raw)",
        "fill(one); order(one, two); fetch(two); sync(two); assert host.raw == b'\\1' * 8",
        "fill(one); sync(one); fill(two); sync(two)",
        "begin(one); order(one, two); fill(two); order(two, one); assert end(one) == 0;"
        "fetch(one); sync(one); assert host.raw == b'\\xff' * 8; cu.cuGraphDestroy(graph)",
    ],
)
def test_legal_use(perform, script):
    done = perform(script + "; release()")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("cu.cuMemAlloc_v2(byref(graph), c_size_t(0))", 1),
        ("fill(one, 9)", 1),
        ("cu.cuCtxPopCurrent_v2(None); fill(one)", 201),
        ("end(one)", 401),
        ("begin(None)", 900),
        ("begin(one); sync(one)", 900),
        ("begin(one); cu.cuMemAlloc_v2(byref(graph), c_size_t(8))", 900),
        ("begin(one); sync(one); fill(one)", 901),
        ("begin(one); sync(one); end(one)", 901),
        ("begin(one); begin(two); order(one, two)", 902),
        ("begin(one); order(one, two); end(two)", 903),
        ("begin(one); order(one, two); fill(two); end(one)", 904),
        ("begin(one); order(two, one)", 905),
    ],
)
def test_misuse_gets_the_real_code_and_fails_the_process(perform, script, code):
    *before, last = script.split("; ")
    done = perform("; ".join([*before, f"print({last})"]))
    assert (done.stdout, done.returncode) == (f"{code}\n", FAULT)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("fill(one); fetch(two); sync(one); sync(two)", "race"),
        ("order(one, two); fill(one); fill(two); sync(two); sync(one)", "race"),
        ("fill(one); release()", "device buffer is released while a fill may be using it"),
        ("cu.cuStreamWaitEvent(one, event, 0)", "never recorded"),
        ("begin(one); fetch(one)", "pageable"),
        ("cu.cuStreamDestroy_v2(one); fill(one)", "stream is used after its release"),
        ("cu.cuDevicePrimaryCtxRelease_v2(0)", "still held when the context ends"),
        ("pass", "still held when the process ends"),
        ("made(cu.cuDevicePrimaryCtxRetain, 0); release()", "context is still retained"),
        ("end(one); release()", "1 calls were misused"),
    ],
)
def test_faults(perform, script, message):
    done = perform(script)
    assert done.returncode == FAULT and message in done.stderr


def test_the_host_cannot_read_the_device(perform):
    assert perform("ctypes.string_at(memory, 1)").returncode == -signal.SIGSEGV


def launch(body):
    """A script that runs a kernel in two blocks of 64 threads, on two arrays of 128 floats."""
    source = [
        "/* aotc kernels */",
        'extern "C" __global__ void __launch_bounds__(64) k(const float *in, float *out)',
        "{ const int t = threadIdx.x, i = blockIdx.x * 64 + t; __shared__ float s[64];",
        *body.split("\n"),
        "}",
    ]
    ptx = "\n.target sm_75\n.entry k()\n" + "".join(f"//| {line}\n" for line in source)
    return f"""
module = made(cu.cuModuleLoadData, {ptx.encode()})
arrays = [made(cu.cuMemAlloc_v2, c_size_t(512)) for _ in range(2)]
parameters = (c_void_p * 2)(*map(ctypes.addressof, arrays))
kernel = made(cu.cuModuleGetFunction, module, b"k")
cu.cuFuncSetAttribute(kernel, 8, 4)  # bytes of dynamic shared memory
config = (c_size_t * 7)(2 | 1 << 32, 1 | 64 << 32, 1 | 1 << 32, 4, one.value)
cu.cuLaunchKernelEx(config, kernel, parameters, None)
results = (ctypes.c_float * 128)()
cu.cuMemcpyAsync(results, arrays[1], c_size_t(512), one), sync(one)
print(*results)
cu.cuModuleUnload(module), *map(cu.cuMemFree_v2, arrays), release()
"""


COUNTER = """int *count = (int *)dynamic_shared();
if (t == 0) *count = 0;
__syncthreads();
atomicAdd(count, 2);
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("s[t] = i; __syncthreads(); out[i] = s[63 - t];", [i ^ 63 for i in range(128)]),
        ("out[i] = __shfl_xor_sync(0xffffffff, i, 5);", [i ^ 5 for i in range(128)]),
        ("out[i] = __popc(__ballot_sync(~0U, i < 40));", [32] * 32 + [8] * 32 + [0] * 64),
        ("out[i] = __syncthreads_or(i == 70);", [0] * 64 + [1] * 64),
        (COUNTER + "__syncthreads(); out[i] = *count;", [128] * 128),
        ("out[i] = half_to_float(float_to_half(2049 + 2 * (i % 2)));", [2048, 2052] * 64),
    ],
)
def test_kernels_run(perform, body, expected):
    done = perform(launch(body))
    assert done.returncode == 0, done.stderr
    assert list(map(float, done.stdout.split())) == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("out[i] = in[i + 1];", "out of bounds: k reads"),
        ("out[i - 1] = 0;", "out of bounds: k writes"),
        ("s[t + 64] = 0; __syncthreads(); out[i] = s[t];", "out of bounds"),
        ("out[i] = (*(const float4 *)(in + t % 2 * 2)).x;", "misaligned"),
        ("if (i == 0) *(float4 *)(out + t + 1) = float4{1, 2, 3, 4};", "misaligned"),
        ("out[t] = i;", "race: a thread of k"),
        ("out[i / 2] += 1;", "race: a thread of k"),
        ("s[t] = i; out[i] = s[0]; __syncthreads();", "race: no barrier"),
        ("float x = in[i]; await_earlier_kernels(); out[i] = x;", "before it awaits"),
        ("if (t) await_earlier_kernels();\nout[i] = 0;", "before it awaits"),
        ("if (i > 200) await_earlier_kernels();", "may end before"),
        (COUNTER + "out[i] = *count;", "race: no barrier"),
        ("out[i] = s[t];", "not written yet"),
        ("if (t >= 32) return;\n__syncthreads();", "divergence"),
        ("if (t < 32) __syncthreads();\nelse __syncthreads();", "divergence"),
        ("if (t % 2) out[i] = __shfl_xor_sync(0xffffffff, i, 2);", "divergence"),
    ],
)
def test_faults_in_kernels(perform, body, message):
    done = perform(launch(body))
    assert done.returncode == FAULT and message in done.stderr, done.stderr
