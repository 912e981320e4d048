/* Custom operators that call an Adapter of _operators.py, from whichever thread runs the step.
 * Tensors are copied both ways, because Python may keep an array, in a traceback for one, long
 * after the instance's memory is gone. */
#include "glue.h"

#include <stdio.h>
#include <string.h>

#include "aotc/custom.h"
#include "base/dtype.h"

AOTC_PY_CONVERTER(registry)
AOTC_PY_CONVERTER(custom_call)

static size_t tensor_bytes(const aotc_custom_tensor *tensor)
{
    size_t bytes = aotc_dtype_size((aotc_dtype)tensor->dtype);
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

static PyObject *list_types(const aotc_custom_tensor *tensors, uint32_t count)
{
    PyObject *types = PyList_New(0);
    for (const aotc_custom_tensor *t = tensors; types && t < tensors + count; t++)
        aotc_py_append(&types, aotc_py_type((aotc_dtype)t->dtype, t->rank, t->shape));
    return types;
}

/* Its attributes, and the types of its inputs and outputs. */
static PyObject *describe_node(const aotc_custom_node *node)
{
    PyObject *attributes = PyList_New(0);
    for (uint32_t i = 0; attributes && i < node->attribute_count; i++) {
        const aotc_custom_attribute *attribute = &node->attributes[i];
        aotc_py_append(&attributes, Py_BuildValue("yy", attribute->name, attribute->value));
    }
    PyObject *inputs = attributes ? list_types(node->inputs, node->input_count) : NULL;
    PyObject *outputs = inputs ? list_types(node->outputs, node->output_count) : NULL;
    return Py_BuildValue("NNN", attributes, inputs, outputs);
}

static bool read_type(PyObject *type, aotc_custom_tensor *tensor)
{
    PyObject *shape;
    if (!PyArg_ParseTuple(type, "IO!", &tensor->dtype, &PyTuple_Type, &shape))
        return false;
    Py_ssize_t rank = PyTuple_Size(shape);
    if (rank > AOTC_CUSTOM_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "an output has %zd axes, and the limit is %d", rank,
                     AOTC_CUSTOM_MAX_RANK);
        return false;
    }
    tensor->rank = (uint32_t)rank;
    for (Py_ssize_t axis = 0; axis < rank && !PyErr_Occurred(); axis++)
        tensor->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    return !PyErr_Occurred();
}

static bool read_types(PyObject *types, aotc_custom_node *node)
{
    Py_ssize_t count = PyList_Size(types);
    if (count > AOTC_CUSTOM_MAX_OUTPUTS) {
        PyErr_Format(PyExc_ValueError, "there are %zd outputs, and the limit is %d", count,
                     AOTC_CUSTOM_MAX_OUTPUTS);
        return false;
    }
    node->output_count = (uint32_t)count;
    bool fine = count >= 0;
    for (Py_ssize_t i = 0; fine && i < count; i++)
        fine = read_type(PyList_GetItem(types, i), &node->outputs[i]);
    return fine;
}

static PyObject *copy_inputs(const aotc_custom_call *call)
{
    PyObject *copies = PyList_New(0);
    for (uint32_t i = 0; copies && i < call->node->input_count; i++) {
        Py_ssize_t bytes = (Py_ssize_t)tensor_bytes(&call->node->inputs[i]);
        aotc_py_append(&copies, PyByteArray_FromStringAndSize(call->inputs[i], bytes));
    }
    return copies;
}

static bool copy_outputs(PyObject *arrays, const aotc_custom_call *call)
{
    bool fine = true;
    for (uint32_t i = 0; fine && i < call->node->output_count; i++) {
        PyObject *array = PyList_GetItem(arrays, i);
        Py_buffer view;
        if (!array || PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) < 0)
            return false;
        Py_ssize_t bytes = (Py_ssize_t)tensor_bytes(&call->node->outputs[i]);
        fine = bytes == 0 || PyBuffer_ToContiguous(call->outputs[i], &view, bytes, 'C') == 0;
        PyBuffer_Release(&view);
    }
    return fine;
}

/* Hands the raised exception to the adapter, which keeps it and words it. */
static aotc_status report_exception(PyObject *adapter, aotc_diag *diag)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    PyObject *words = PyObject_CallMethod(adapter, "failed", "O", exception);
    snprintf(diag->message, sizeof diag->message, "%s",
             words ? PyBytes_AsString(words) : "it raised an exception");
    PyErr_Clear();
    Py_XDECREF(words);
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
    return AOTC_ERR_MODEL;
}

static aotc_status infer(void *adapter, aotc_custom_node *node, aotc_diag *diag)
{
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *types = PyObject_CallMethod(adapter, "infer", "(N)", describe_node(node));
    bool fine = types && read_types(types, node);
    aotc_status status = fine ? AOTC_OK : report_exception(adapter, diag);
    Py_XDECREF(types);
    PyGILState_Release(lock);
    return status;
}

static PyObject *call_forward(PyObject *adapter, aotc_custom_call *call)
{
    PyObject *capsule = PyCapsule_New(call, "custom_call", NULL);
    if (!capsule)
        return NULL;
    PyObject *node = describe_node(call->node);
    PyObject *inputs = node ? copy_inputs(call) : NULL;
    PyObject *arrays = PyObject_CallMethod(adapter, "forward", "NNO", node, inputs, capsule);
    PyCapsule_SetName(capsule, "finished_call"); /* whoever has kept it can no longer open it */
    Py_DECREF(capsule);
    return arrays;
}

static aotc_status forward(void *adapter, aotc_custom_call *call, aotc_diag *diag)
{
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *arrays = call_forward(adapter, call);
    bool fine = arrays && copy_outputs(arrays, call);
    aotc_status status = fine ? AOTC_OK : report_exception(adapter, diag);
    Py_XDECREF(arrays);
    PyGILState_Release(lock);
    return status;
}

static void destroy_registry(void *registry)
{
    aotc_registry_destroy(registry);
}

AOTC_PY_FUNCTION(create_registry)
{
    if (!PyArg_ParseTuple(args, ""))
        return NULL;
    aotc_registry *registry;
    aotc_diag diag;
    aotc_status status = aotc_registry_create(&registry, &diag);
    if (status != AOTC_OK)
        return aotc_py_raise(status, &diag);
    return aotc_py_wrap(registry, "registry", destroy_registry, NULL);
}

/* The adapter is borrowed: the caller holds it for as long as it runs what was made with it. */
AOTC_PY_FUNCTION(add_operator)
{
    aotc_custom_operator op = {
        .size = sizeof op, .version = AOTC_CUSTOM_VERSION, .infer = infer, .forward = forward};
    aotc_registry *registry;
    PyObject *adapter;
    unsigned long long ignored_inputs;
    if (!PyArg_ParseTuple(args, "O&sOKz", as_registry, &registry, &op.name, &adapter,
                          &ignored_inputs, &op.output_names))
        return NULL;
    op.context = adapter;
    op.ignored_inputs = ignored_inputs;
    aotc_diag diag;
    return aotc_py_result(aotc_registry_add(registry, &op, &diag), &diag);
}

AOTC_PY_FUNCTION(load_plugin)
{
    aotc_registry *registry;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", as_registry, &registry, &path))
        return NULL;
    aotc_diag diag;
    return aotc_py_result(aotc_registry_load(registry, path, &diag), &diag);
}

AOTC_PY_FUNCTION(begin_span)
{
    aotc_custom_call *call;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", as_custom_call, &call, &name))
        return NULL;
    return aotc_py_result(call->begin_span(call, name), &(aotc_diag){"the span cannot begin"});
}

AOTC_PY_FUNCTION(end_span)
{
    aotc_custom_call *call;
    if (!PyArg_ParseTuple(args, "O&", as_custom_call, &call))
        return NULL;
    return aotc_py_result(call->end_span(call), &(aotc_diag){"no span is open"});
}

const PyMethodDef aotc_py_operator_functions[] = {
    {AOTC_PY_ROW(create_registry)}, {AOTC_PY_ROW(add_operator)}, {AOTC_PY_ROW(load_plugin)},
    {AOTC_PY_ROW(begin_span)},      {AOTC_PY_ROW(end_span)},     {NULL},
};
