"""PyTorch, as the judge of results and as the peer in speed. Only workers import it."""

import importlib.util
from typing import Any

import numpy as np

from tests.gpu.networks import Model, build
from tests.gpu.timing import largest_error, median_ms

WARM_UP_RUNS = 3


def is_installed() -> bool:
    return importlib.util.find_spec("torch") is not None


def prepared(model: Model, precision: str, channels_last: bool = False) -> Any:
    import torch

    from tests.gpu.peer_model import PeerModel

    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    dtype = torch.float32 if precision == "tf32" else getattr(torch, precision)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return PeerModel(build(model), device, dtype, channels_last)


def as_arrays(outputs: list[Any]) -> list[Any]:
    return [x.float().contiguous().cpu().numpy() for x in outputs]


def write_expected(model: Model) -> bool:
    """In float32 without TF32. Says whether PyTorch has a GPU."""
    import torch

    # PyTorch keeps engines by this setting too. Else it would time these, and search for none.
    torch.backends.cudnn.deterministic = True
    forward = prepared(model, "float32")
    with torch.inference_mode():
        np.savez(model.folder / "expected.npz", *as_arrays(forward()))
    del forward
    torch.cuda.empty_cache()
    return bool(torch.cuda.is_available())


def time_layout(forward: Any, model: Model, seconds: float) -> dict[str, Any]:
    import torch

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.inference_mode(), torch.cuda.stream(stream):
        for _ in range(WARM_UP_RUNS):
            forward()
        eager = median_ms(lambda: (forward(), stream.synchronize()), seconds)
        with torch.cuda.graph(graph, stream=stream):
            outputs = forward()
        replayed = median_ms(lambda: (graph.replay(), stream.synchronize()), seconds)
        error = largest_error(as_arrays(outputs), model.expected())
    return {"eager_ms": eager, "graph_ms": replayed, "error": error}


def time_peer(model: Model, precision: str, seconds: float) -> dict[str, Any]:
    """Each figure is that of the better layout."""
    import torch

    torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic = True, False
    has_images = any(x.ndim == 4 for x in build(model).inputs.values())
    layouts = {
        name: time_layout(prepared(model, precision, name == "channels_last"), model, seconds)
        for name in ["contiguous", "channels_last"][: 1 + has_images]
    }
    torch.cuda.empty_cache()
    best = {key: min(x[key] for x in layouts.values()) for key in ("eager_ms", "graph_ms")}
    return best | {"layouts": layouts, "version": str(torch.__version__)}
