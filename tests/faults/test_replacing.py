"""What is at an output's path, and who is using it."""

import ctypes
import os
import tempfile

import numpy as np

from tests.frontend.mxnet_files import DATA, DENSE_RESULT, DENSE_WEIGHTS, Folder, dense


def compile_dense(aotc, folder, output, factor=1, **options):
    Folder(aotc, folder).save(dense(), {key: factor * x for key, x in DENSE_WEIGHTS.items()})
    aotc("net-symbol.json", "--shape=data=2,3", "--standalone", "-o", output, **options)


class Host:
    """This process, with a plan loaded."""

    def __init__(self, program, path):
        self.library = ctypes.CDLL(program.parent / "libaotc_runtime.so")
        self.plan = ctypes.c_void_p()
        assert self.library.aotc_plan_load(bytes(path), ctypes.byref(self.plan), None) == 0

    def run_and_release(self):
        library, size, instance = self.library, ctypes.c_size_t, ctypes.c_void_p()
        shape, result = np.array(DATA.shape, np.int64), np.zeros_like(DENSE_RESULT)
        assert library.aotc_instance_create(self.plan, None, ctypes.byref(instance), None) == 0
        statuses = [
            library.aotc_instance_set_input(
                instance, size(0), 0, size(2), shape.ctypes, DATA.ctypes, None
            ),
            library.aotc_instance_set_output(
                instance, size(0), result.ctypes, size(result.nbytes), None
            ),
            library.aotc_instance_run(instance, None),
        ]
        library.aotc_instance_destroy(instance)
        library.aotc_plan_release(self.plan)
        assert statuses == [0, 0, 0]
        return result


def test_compiling_over_a_plan_leaves_its_users_alone(aotc, program, tmp_path):
    compile_dense(aotc, tmp_path, "net.plan")
    earlier = Host(program, tmp_path / "net.plan")
    compile_dense(aotc, tmp_path, "net.plan", factor=2)
    later = Host(program, tmp_path / "net.plan")
    np.testing.assert_array_equal(earlier.run_and_release(), DENSE_RESULT)
    np.testing.assert_array_equal(later.run_and_release(), 2 * DENSE_RESULT)


def test_a_link_to_a_file_without_a_name_is_written_through(aotc, tmp_path):
    compile_dense(aotc, tmp_path, "net.plan")
    os.symlink("/proc/self/fd/1", tmp_path / "stdout")
    with tempfile.TemporaryFile() as unnamed:
        compile_dense(aotc, tmp_path, "stdout", stdout=unnamed)
        assert unnamed.read() == (tmp_path / "net.plan").read_bytes()
    assert (tmp_path / "stdout").is_symlink()
