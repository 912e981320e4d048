"""Parameter files and .npy inputs in, .npz out."""

import io
import os
import struct
import zipfile

import numpy as np
import pytest

from tests.mxnet_files import (
    BIAS,
    DATA,
    DENSE_WEIGHTS,
    DTYPE_IDS,
    GPU,
    RECORD_MAGIC,
    WEIGHT,
    Graph,
    assert_says,
    dense,
    params_bytes,
    ramp,
    record,
    sparse_record,
)

SPARSE = np.array([[0, 5, 0], [0, 0, 0], [6, 0, 7]], np.float32)
SPARSE_VALUES = np.array([5, 6, 7], np.float32)


def copier(*names):
    graph = Graph()
    heads = [graph.op("_copy", f"{name}_copy", name) for name in names]
    return graph.text(*heads)


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def npz_bytes(arrays, save=np.savez):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


@pytest.mark.parametrize("version", [0, 1, 2, 3])
def test_record_versions_from_a_gpu(folder, version):
    folder.save(dense(), params_bytes(DENSE_WEIGHTS, version=version, device=GPU))
    folder.check_dense()


def test_unaligned_unprefixed_and_placeholder_records(folder):
    placeholder = struct.pack("<Iii", RECORD_MAGIC[2], 0, 0)
    odd = ramp(3, dtype=np.int8)
    folder.save(
        dense(), {"odd": odd, "none": placeholder, "fc_weight": WEIGHT, "aux:fc_bias": BIAS}
    )
    folder.check_dense()


@pytest.mark.parametrize("dtype", DTYPE_IDS[:8])
def test_types_come_through(folder, dtype):
    folder.save(copier("w"), {"w": ramp(5, dtype=dtype)})
    result = folder.interpret()["w_copy_output"]
    assert result.dtype == dtype
    np.testing.assert_array_equal(result, ramp(5, dtype=dtype))


def test_other_types_are_listed_and_refused(folder):
    folder.save(copier("w"), {"arg:w": ramp(5, dtype=np.int16)})
    assert folder.inspect("net-0000.params")["tensors"] == [
        {"key": "arg:w", "name": "w", "dtype": "int16", "shape": [5], "storage": "dense"}
    ]
    assert_says(folder.refusal(), "'w'", "int16")


def test_sparse_records(folder):
    weights = {
        "rows": sparse_record((3, 3), SPARSE[[0, 2]], [0, 2]),
        "csr": sparse_record((3, 3), SPARSE_VALUES, [0, 1, 1, 3], [1, 0, 2]),
        "empty": sparse_record((3, 3), SPARSE[:0], []),
        "huge_and_unused": sparse_record((2**30, 1000), ramp(0, 1000), []),
    }
    folder.save(copier("rows", "csr", "empty"), weights)
    np.testing.assert_array_equal(list(folder.interpret().values()), [SPARSE, SPARSE, 0 * SPARSE])
    folder.save(copier("huge_and_unused"))
    assert_says(folder.refusal(), "huge_and_unused", "4 GiB")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(folder, save):
    weights = {"arg:权/重": np.asfortranarray(WEIGHT), "fc_bias": BIAS}
    folder.save(dense().text().replace("fc_weight", "权/重"), npz_bytes(weights, save))
    folder.check_dense()


def test_sparse_npz(folder):
    arrays = {
        "csr/data": SPARSE_VALUES,
        "csr/indptr": np.array([0, 1, 1, 3]),
        "csr/indices": np.array([1, 0, 2]),
        "rows/data": SPARSE[[0, 2]],
        "rows/indices": np.array([0, 2]),
    }
    with zipfile.ZipFile(folder.path / "net-0000.params", "w") as archive:
        for key, array in arrays.items():
            archive.writestr(f"{key}.npy", npy_bytes(array))
        for key, storage in [("csr", b"csr"), ("rows", b"row_sparse")]:
            archive.writestr(f"{key}/shape.npy", npy_bytes(np.array([3, 3])))
            archive.writestr(f"{key}/format.npy", b"\x93NUMPY\1\0\2\0{\n" + storage)
    folder.save(copier("rows", "csr"))
    np.testing.assert_array_equal(list(folder.interpret().values()), [SPARSE, SPARSE])


def only(weight):
    return params_bytes({"fc_weight": weight, "fc_bias": BIAS})


NPZ = npz_bytes(DENSE_WEIGHTS)
DAMAGED = {
    "empty": (b"", ["empty file"]),
    "LFS": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0", ["git lfs pull"]),
    "web page": (b"<html>Quota exceeded</html>", ["HTML"]),
    "graph": (dense().text().encode(), ["JSON"]),
    "truncated": (only(WEIGHT)[:80], ["tensor 1 of 2", "truncated"]),
    "truncated names": (only(WEIGHT)[:-1], ["truncated"]),
    "truncated npz": (NPZ[:-30], ["truncated"]),
    "altered npz": (NPZ.replace(WEIGHT.tobytes(), (-WEIGHT).tobytes()), ["damaged"]),
    "huge count": (struct.pack("<3Q", 0x112, 0, 2**60), ["damaged"]),
    "huge shape": (only(struct.pack("<3I3i", 2, 2**20, 2**19, 1, 0, 0)), ["truncated"]),
    "overflowing shape": (only(struct.pack("<4I3i", 3, *[2**31] * 3, 1, 0, 0)), ["damaged"]),
    "unknown type": (only(record(WEIGHT, 0)[:20] + struct.pack("<i", 99)), ["type number is 99"]),
    "stray row": (only(sparse_record((4, 3), WEIGHT[:1], [4])), ["index 4"]),
    "stray column": (only(sparse_record((1, 3), BIAS[:1], [0, 1], [3])), ["index 3"]),
    "backward row": (only(sparse_record((2, 3), BIAS[:1], [0, 1, 0], [0])), ["row 1"]),
    "two values": (params_bytes(DENSE_WEIGHTS | {"aux:fc_bias": -BIAS}), ["aux:fc_bias"]),
    "no names": (params_bytes(DENSE_WEIGHTS, named=False), ["no names"]),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_damaged_weights(folder, fault):
    content, parts = DAMAGED[fault]
    folder.save(dense(), content)
    assert_says(folder.refusal(data=DATA), "net-0000.params", *parts)


def test_inspect_survives_damaged_weights(folder):
    folder.save(dense(), DAMAGED["LFS"][0])
    summary = folder.inspect()
    assert "LFS" in summary["params_problem"]
    assert [item["name"] for item in summary["inputs"]] == ["data"]


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f2", ">f4", "<i8", ">i2", "i1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_inputs_of_any_order_and_type(folder, dtype, order):
    folder.save(dense(), DENSE_WEIGHTS)
    folder.check_dense(data=DATA.astype(dtype, order=order))


def test_fortran_order_in_four_axes(folder):
    data = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)
    folder.save(copier("data"))
    result = folder.interpret(data=np.asfortranarray(data))["data_copy_output"]
    np.testing.assert_array_equal(result, data)


@pytest.mark.parametrize(
    ("value", "text"), [(1.5, "1.5"), (256, "256"), (-1, "-1"), (np.nan, "nan")]
)
def test_lossy_input_is_refused(folder, value, text):
    graph = Graph()
    graph.op("_copy", "copy", graph.var("data", __dtype__=DTYPE_IDS.index("uint8")))
    folder.save(graph)
    assert_says(folder.refusal(data=np.array([3, value])), "element 1", text, "uint8")


@pytest.mark.parametrize(
    ("content", "part"),
    [
        (npy_bytes(DATA)[:-1], "truncated"),
        (npy_bytes(DATA.astype(complex)), "<c16"),
        (npy_bytes(DATA).replace(b"(2, 3)", b"(2,-3)"), "damaged"),
        (npy_bytes(np.array([2**63], np.uint64)), "too large"),
        (NPZ, "2 arrays, and none of that name"),
    ],
    ids=["truncated", "complex", "negative", "uint64", "npz"],
)
def test_bad_input_file(folder, aotc, content, part):
    folder.save(dense(), DENSE_WEIGHTS)
    folder.write("x.npy", content)
    done = aotc("interpret", "net-symbol.json", "--input", "data=x.npy", "-o", "out.npz", status=1)
    assert_says(done.stderr, "x.npy", part)


def test_npz_is_the_same_in_any_locale_and_zone(folder, aotc):
    text = copier("data", "other").replace("data_copy", "结果/1").encode()
    folder.save(text.replace(b"other_copy", b"caf\xe9"))
    flags = folder.feed({"data": DATA, "other": BIAS})
    written = set()
    for locale, zone in [("C", "UTC0"), ("C.UTF-8", "AAA-9"), ("C", "AAA+8")]:
        aotc(
            "interpret", "net-symbol.json", *flags, env=os.environ | {"LC_ALL": locale, "TZ": zone}
        )
        written.add((folder.path / "out.npz").read_bytes())
    assert len(written) == 1
    results = folder.results()
    assert len(results) == 2
    np.testing.assert_array_equal(results["结果/1_output"], DATA)


def test_npz_names_go_up_to_what_a_zip_file_allows(folder):
    def save_with_name_of(size):
        graph = Graph()
        graph.op("_copy", "n" * (size - len("_output.npy")), "data")
        folder.save(graph)

    save_with_name_of(65535)
    (result,) = folder.interpret(data=DATA).values()
    np.testing.assert_array_equal(result, DATA)
    save_with_name_of(65536)
    assert_says(folder.refusal(data=DATA), "has 65536 bytes", "allows 65535")
