/* DLPack's capsules, in the unversioned form that every library reads and writes. */
#include "glue.h"

#include <stdlib.h>

#define CAPSULE_NAME "dltensor"

/* DLManagedTensor. Its layout is the protocol. */
typedef struct managed_tensor {
    void *data;
    int32_t device_type, device;
    int32_t rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements; no strides mean C order */
    uint64_t byte_offset;
    void *owner;
    void (*deleter)(struct managed_tensor *tensor);
} managed_tensor;

typedef struct exported_tensor {
    managed_tensor base;
    int64_t extents[]; /* the shape, and then the strides */
} exported_tensor;

static bool is_in_c_order(const managed_tensor *tensor)
{
    bool is_dense = true;
    uint64_t elements = 1;
    for (int32_t axis = tensor->rank; tensor->strides && axis-- > 0;) {
        is_dense &= tensor->shape[axis] == 1 || (uint64_t)tensor->strides[axis] == elements;
        elements *= (uint64_t)tensor->shape[axis];
    }
    return is_dense || elements == 0;
}

/* The capsule stays unused, and so keeps the memory until it ends. */
AOTC_PY_FUNCTION(read_dlpack)
{
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule))
        return NULL;
    const managed_tensor *tensor = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!tensor)
        return NULL;
    return Py_BuildValue("K(iii)NN", (uintptr_t)tensor->data + tensor->byte_offset,
                         tensor->type_code, tensor->bits, tensor->lanes,
                         aotc_py_shape((size_t)tensor->rank, tensor->shape),
                         PyBool_FromLong(is_in_c_order(tensor)));
}

/* Any thread may call it, even once Python has ended. */
static void delete_tensor(managed_tensor *tensor)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE lock = PyGILState_Ensure();
        Py_XDECREF(tensor->owner);
        PyGILState_Release(lock);
    }
    free(tensor);
}

/* Whoever takes the tensor renames the capsule. */
static void end_unused_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, CAPSULE_NAME)) {
        managed_tensor *tensor = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
        Py_XDECREF(tensor->owner);
        free(tensor);
    }
}

AOTC_PY_FUNCTION(make_dlpack)
{
    managed_tensor made = {.deleter = delete_tensor};
    PyObject *owner, *shape;
    unsigned long long address;
    if (!PyArg_ParseTuple(args, "OK(ii)(bbH)O!", &owner, &address, &made.device_type, &made.device,
                          &made.type_code, &made.bits, &made.lanes, &PyTuple_Type, &shape))
        return NULL;
    made.rank = (int32_t)PyTuple_Size(shape);
    exported_tensor *tensor = malloc(sizeof *tensor + 2 * (size_t)made.rank * sizeof(int64_t));
    if (!tensor)
        return PyErr_NoMemory();
    made.data = (void *)(uintptr_t)address;
    made.shape = tensor->extents;
    made.strides = tensor->extents + made.rank;
    for (int64_t axis = made.rank, elements = 1; axis-- > 0; elements *= made.shape[axis]) {
        made.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        made.strides[axis] = elements;
    }
    tensor->base = made;
    PyObject *capsule =
        PyErr_Occurred() ? NULL : PyCapsule_New(tensor, CAPSULE_NAME, end_unused_capsule);
    if (capsule)
        tensor->base.owner = Py_NewRef(owner);
    else
        free(tensor);
    return capsule;
}

const PyMethodDef aotc_py_dlpack_functions[] = {
    {AOTC_PY_ROW(read_dlpack)},
    {AOTC_PY_ROW(make_dlpack)},
    {NULL},
};
