#include "glue.h"

#include <stdlib.h>
#include <string.h>

PyObject *aotc_py_raise(aotc_status status, const aotc_diag *diag)
{
    PyObject *errors = PyImport_ImportModule("aotc._errors");
    if (!errors)
        return NULL;
    PyObject *error = PyObject_CallMethod(errors, "from_runtime", "iy", (int)status, diag->message);
    Py_DECREF(errors);
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_DECREF(error);
    }
    return NULL;
}

PyObject *aotc_py_result(aotc_status status, const aotc_diag *diag)
{
    return status == AOTC_OK ? Py_NewRef(Py_None) : aotc_py_raise(status, diag);
}

typedef struct ownership {
    void (*release)(void *);
    PyObject *owner;
} ownership;

static void end_capsule(PyObject *capsule)
{
    ownership *held = PyCapsule_GetContext(capsule);
    if (held->release)
        held->release(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
    Py_XDECREF(held->owner);
    free(held);
}

PyObject *aotc_py_wrap(void *object, const char *kind, void (*release)(void *), PyObject *owner)
{
    ownership *held = malloc(sizeof *held);
    PyObject *capsule = held ? PyCapsule_New(object, kind, end_capsule) : PyErr_NoMemory();
    if (!held || !capsule) {
        free(held);
        if (release)
            release(object);
        return NULL;
    }
    *held = (ownership){release, Py_XNewRef(owner)};
    PyCapsule_SetContext(capsule, held);
    return capsule;
}

PyObject *aotc_py_text(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *aotc_py_shape(size_t rank, const int64_t *shape)
{
    PyObject *extents = PyTuple_New((Py_ssize_t)rank);
    for (size_t axis = 0; extents && axis < rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(shape[axis]);
        if (!extent || PyTuple_SetItem(extents, (Py_ssize_t)axis, extent) < 0)
            Py_CLEAR(extents);
    }
    return extents;
}

PyObject *aotc_py_type(aotc_dtype dtype, size_t rank, const int64_t *shape)
{
    return Py_BuildValue("iN", (int)dtype, aotc_py_shape(rank, shape));
}

void aotc_py_append(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}
