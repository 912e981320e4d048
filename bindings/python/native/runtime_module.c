/* aotc._runtime, which needs no LLVM. Its functions are listed in _runtime.pyi. */
#include "glue.h"

#include "aotc/runtime.h"

PyMODINIT_FUNC PyInit__runtime(void);

PyMODINIT_FUNC PyInit__runtime(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "aotc._runtime"};
    const PyMethodDef *const parts[] = {aotc_py_plan_functions,     aotc_py_state_functions,
                                        aotc_py_table_functions,    aotc_py_operator_functions,
                                        aotc_py_profiler_functions, aotc_py_dlpack_functions};
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof parts / sizeof *parts; i++) {
        if (PyModule_AddFunctions(module, (PyMethodDef *)parts[i]) < 0)
            Py_CLEAR(module);
    }
    if (module && PyModule_AddStringConstant(module, "VERSION", aotc_version()) < 0)
        Py_CLEAR(module);
    return module;
}
