"""Points programs at the simulated GPU, which is built beside aotc."""

import os
from pathlib import Path

FAULT = 86  # the exit status of a process in which the simulation found one
LEAKS = Path(__file__).resolve().with_name("leaks.supp")


def libraries(aotc):
    return aotc.parent / "tests/cuda"


def simulated(aotc, **settings):
    """An environment. `seed=3` stands for AOTC_MOCK_SEED=3, and so on."""
    if not (libraries(aotc) / "libcuda.so.1").exists():
        raise FileNotFoundError(f"{libraries(aotc)} holds no simulated GPU: build simulated_gpu")
    variables = {f"AOTC_MOCK_{name.upper()}": str(value) for name, value in settings.items()}
    variables["AOTC_CUDA_LIBRARY_PATH"] = str(libraries(aotc))
    variables["LSAN_OPTIONS"] = f"suppressions='{LEAKS}':print_suppressions=0"
    return os.environ | variables
