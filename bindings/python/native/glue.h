/* What the extension modules share. They follow the C interface call for call, with its objects in
 * capsules, and leave checks and conveniences to the package. */
#ifndef AOTC_PYTHON_GLUE_H
#define AOTC_PYTHON_GLUE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include "aotc/runtime.h"

/* Defines a module's function, whose arguments are the tuple `args`. */
#define AOTC_PY_FUNCTION(name)                                                                     \
    static PyObject *name(PyObject *module __attribute__((unused)), PyObject *args)

/* That function's row in a table of PyMethodDef. */
#define AOTC_PY_ROW(name) #name, name, METH_VARARGS

/* Lets other threads run during `statement`, which must not touch any Python object. */
#define AOTC_PY_UNLOCKED(statement)                                                                \
    do {                                                                                           \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        statement;                                                                                 \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)

/* Defines as_KIND, which unwraps a capsule of that kind for the format "O&". */
#define AOTC_PY_CONVERTER(kind)                                                                    \
    static inline int as_##kind(PyObject *capsule, void *out)                                      \
    {                                                                                              \
        aotc_##kind *object = PyCapsule_GetPointer(capsule, #kind);                                \
        *(aotc_##kind **)out = object;                                                             \
        return object != NULL;                                                                     \
    }

/* Raises aotc.Error and returns NULL. */
PyObject *aotc_py_raise(aotc_status status, const aotc_diag *diag);

/* None, or as above for a failure. */
PyObject *aotc_py_result(aotc_status status, const aotc_diag *diag);

/* A capsule that releases `object` when it ends, or at once if it cannot be made. It keeps `owner`
 * alive until after that. The garbage collector cannot see this link, so `owner` must not lead
 * back to the capsule. `release` and `owner` may be NULL. */
PyObject *aotc_py_wrap(void *object, const char *kind, void (*release)(void *), PyObject *owner);

/* Text from a model, which may hold any bytes. */
PyObject *aotc_py_text(const char *text);

PyObject *aotc_py_shape(size_t rank, const int64_t *shape);

/* The pair of a dtype's number and a tuple of extents. */
PyObject *aotc_py_type(aotc_dtype dtype, size_t rank, const int64_t *shape);

/* The pair of a name and the above. */
static inline PyObject *aotc_py_signature(const aotc_signature *signature)
{
    PyObject *name = aotc_py_text(aotc_signature_name(signature));
    if (!name)
        return NULL;
    return Py_BuildValue("NN", name,
                         aotc_py_type(aotc_signature_dtype(signature),
                                      aotc_signature_rank(signature),
                                      aotc_signature_shape(signature)));
}

/* plans.c: the pair of that, and (axis, name, least, most) for each axis that is not fixed. */
PyObject *aotc_py_port(const aotc_signature *port);

/* Appends `item` and gives up the reference to it. After any failure, a NULL `item` included,
 * `*list` is NULL. */
void aotc_py_append(PyObject **list, PyObject *item);

/* The parts of aotc._runtime. */
extern const PyMethodDef aotc_py_plan_functions[], aotc_py_state_functions[],
    aotc_py_table_functions[], aotc_py_operator_functions[], aotc_py_profiler_functions[],
    aotc_py_dlpack_functions[];

#endif
