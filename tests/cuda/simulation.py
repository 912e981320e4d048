"""Points programs at the simulated GPU, which is built beside aotc."""

import os

FAULT = 86  # the exit status of a process in which the simulation found one


def libraries(aotc):
    return aotc.parent / "tests/cuda"


def simulated(aotc, **settings):
    """An environment. `seed=3` stands for AOTC_MOCK_SEED=3, and so on."""
    if not (libraries(aotc) / "libcuda.so.1").exists():
        raise FileNotFoundError(f"{libraries(aotc)} holds no simulated GPU: build simulated_gpu")
    variables = {f"AOTC_MOCK_{name.upper()}": str(value) for name, value in settings.items()}
    return os.environ | variables | {"AOTC_CUDA_LIBRARY_PATH": str(libraries(aotc))}
