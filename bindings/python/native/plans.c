/* Plans and instances. */
#include "glue.h"

#include <errno.h>

#include "aotc/custom.h"
#include "aotc/runtime.h"
#include "base/output_file.h"

AOTC_PY_CONVERTER(plan)
AOTC_PY_CONVERTER(instance)
AOTC_PY_CONVERTER(registry)

static void release_plan(void *plan)
{
    aotc_plan_release(plan);
}

static void destroy_instance(void *instance)
{
    aotc_instance_destroy(instance);
}

/* The memoryview keeps its bytes where they are for as long as the plan holds it. */
AOTC_PY_FUNCTION(load_plan)
{
    Py_buffer bytes;
    if (!PyArg_ParseTuple(args, "y*", &bytes))
        return NULL;
    aotc_plan *plan;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_plan_load_memory(bytes.buf, (size_t)bytes.len, &plan, &diag));
    PyObject *capsule = status == AOTC_OK ? aotc_py_wrap(plan, "plan", release_plan, bytes.obj)
                                          : aotc_py_raise(status, &diag);
    PyBuffer_Release(&bytes);
    return capsule;
}

/* Gives zero, or the system's error number. */
static int write_plan(const char *path, const Py_buffer *bytes)
{
    aotc_arena arena = {0};
    aotc_output_file file;
    aotc_status status = aotc_output_file_open(path, &arena, &file, NULL);
    if (status == AOTC_OK) {
        file.is_durable = true;
        fwrite(bytes->buf, 1, (size_t)bytes->len, file.stream);
        status = aotc_output_file_finish(&file, AOTC_OK, NULL);
    }
    int error = status == AOTC_OK ? 0 : aotc_output_file_error(&file);
    aotc_arena_release(&arena);
    return error;
}

/* Raises OSError, as Python's own files do. */
AOTC_PY_FUNCTION(save_plan)
{
    Py_buffer bytes;
    PyObject *encoded;
    if (!PyArg_ParseTuple(args, "y*O&", &bytes, PyUnicode_FSConverter, &encoded))
        return NULL;
    const char *path = PyBytes_AsString(encoded);
    int error;
    AOTC_PY_UNLOCKED(error = write_plan(path, &bytes));
    Py_DECREF(encoded);
    PyBuffer_Release(&bytes);
    if (error == 0)
        return Py_NewRef(Py_None);
    errno = error;
    return PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, PyTuple_GetItem(args, 1));
}

PyObject *aotc_py_port(const aotc_signature *port)
{
    PyObject *axes = PyList_New(0);
    for (size_t axis = 0; axes && axis < aotc_signature_rank(port); axis++) {
        if (aotc_signature_axis_kind(port, axis) == AOTC_AXIS_FIXED)
            continue;
        aotc_py_append(&axes, Py_BuildValue("nNLL", (Py_ssize_t)axis,
                                            aotc_py_text(aotc_signature_axis_name(port, axis)),
                                            (long long)aotc_signature_axis_least(port, axis),
                                            (long long)aotc_signature_axis_most(port, axis)));
    }
    return axes ? Py_BuildValue("NN", aotc_py_signature(port), axes) : NULL;
}

static PyObject *list_ports(const aotc_plan *plan, size_t set,
                            const aotc_signature *find(const aotc_plan *, size_t, size_t))
{
    PyObject *ports = PyList_New(0);
    for (size_t i = 0; ports && find(plan, set, i); i++)
        aotc_py_append(&ports, aotc_py_port(find(plan, set, i)));
    return ports;
}

AOTC_PY_FUNCTION(shape_sets)
{
    aotc_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", as_plan, &plan))
        return NULL;
    PyObject *sets = PyList_New(0);
    for (size_t set = 0; sets && set < aotc_plan_shape_set_count(plan); set++) {
        PyObject *inputs = list_ports(plan, set, aotc_plan_shape_set_input);
        PyObject *outputs = inputs ? list_ports(plan, set, aotc_plan_shape_set_output) : NULL;
        aotc_py_append(&sets, Py_BuildValue("NN", inputs, outputs));
    }
    return sets;
}

AOTC_PY_FUNCTION(takes_any_batch)
{
    aotc_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", as_plan, &plan))
        return NULL;
    return PyBool_FromLong(aotc_plan_takes_any_batch(plan));
}

AOTC_PY_FUNCTION(is_for_cuda)
{
    aotc_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", as_plan, &plan))
        return NULL;
    return PyBool_FromLong(aotc_plan_is_for_cuda(plan));
}

static PyObject *text_or_none(const char *text)
{
    return text ? aotc_py_text(text) : Py_NewRef(Py_None);
}

AOTC_PY_FUNCTION(version_and_digest)
{
    aotc_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", as_plan, &plan))
        return NULL;
    PyObject *version = text_or_none(aotc_plan_model_version(plan));
    return version ? Py_BuildValue("NN", version, text_or_none(aotc_plan_source_digest(plan)))
                   : NULL;
}

AOTC_PY_FUNCTION(labels)
{
    aotc_plan *plan;
    Py_ssize_t output;
    if (!PyArg_ParseTuple(args, "O&n", as_plan, &plan, &output))
        return NULL;
    PyObject *labels = PyList_New(0);
    for (size_t i = 0; labels && i < aotc_plan_label_count(plan, (size_t)output); i++)
        aotc_py_append(&labels, aotc_py_text(aotc_plan_label(plan, (size_t)output, i)));
    return labels;
}

AOTC_PY_FUNCTION(create_instance)
{
    aotc_plan *plan;
    aotc_registry *registry;
    unsigned long long arena_limit;
    aotc_instance_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&O&IIIK", as_plan, &plan, as_registry, &registry,
                          &options.threads, &options.engine, &options.device, &arena_limit))
        return NULL;
    options.arena_limit = arena_limit;
    options.registry = registry;
    aotc_instance *instance;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_instance_create(plan, &options, &instance, &diag));
    if (status != AOTC_OK)
        return aotc_py_raise(status, &diag);
    return aotc_py_wrap(instance, "instance", destroy_instance, PyTuple_GetItem(args, 0));
}

/* Here and for outputs, the caller holds the array until the run is over. */
AOTC_PY_FUNCTION(set_input)
{
    aotc_instance *instance;
    Py_ssize_t index;
    int dtype;
    PyObject *array;
    Py_buffer view;
    if (!PyArg_ParseTuple(args, "O&niO", as_instance, &instance, &index, &dtype, &array) ||
        PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) < 0)
        return NULL;
    aotc_diag diag;
    aotc_status status = aotc_instance_set_input(instance, (size_t)index, (aotc_dtype)dtype,
                                                 (size_t)view.ndim, view.shape, view.buf, &diag);
    PyBuffer_Release(&view);
    return aotc_py_result(status, &diag);
}

/* The extents come as the bytes of int64s. */
AOTC_PY_FUNCTION(set_input_at)
{
    aotc_instance *instance;
    Py_ssize_t index;
    int dtype;
    Py_buffer shape;
    unsigned long long address;
    if (!PyArg_ParseTuple(args, "O&niy*K", as_instance, &instance, &index, &dtype, &shape,
                          &address))
        return NULL;
    aotc_diag diag;
    aotc_status status = aotc_instance_set_input(instance, (size_t)index, (aotc_dtype)dtype,
                                                 (size_t)shape.len / sizeof(int64_t), shape.buf,
                                                 (void *)(uintptr_t)address, &diag);
    PyBuffer_Release(&shape);
    return aotc_py_result(status, &diag);
}

static PyObject *type_from(aotc_status find(aotc_instance *, size_t, const aotc_signature **,
                                            aotc_diag *),
                           PyObject *args)
{
    aotc_instance *instance;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(args, "O&n", as_instance, &instance, &index))
        return NULL;
    const aotc_signature *output;
    aotc_diag diag;
    aotc_status status = find(instance, (size_t)index, &output, &diag);
    if (status != AOTC_OK)
        return aotc_py_raise(status, &diag);
    return aotc_py_type(aotc_signature_dtype(output), aotc_signature_rank(output),
                        aotc_signature_shape(output));
}

AOTC_PY_FUNCTION(output_type)
{
    return type_from(aotc_instance_output, args);
}

AOTC_PY_FUNCTION(result_type)
{
    return type_from(aotc_instance_result, args);
}

AOTC_PY_FUNCTION(set_output)
{
    aotc_instance *instance;
    Py_ssize_t index;
    Py_buffer view;
    if (!PyArg_ParseTuple(args, "O&nw*", as_instance, &instance, &index, &view))
        return NULL;
    aotc_diag diag;
    aotc_status status =
        aotc_instance_set_output(instance, (size_t)index, view.buf, (size_t)view.len, &diag);
    PyBuffer_Release(&view);
    return aotc_py_result(status, &diag);
}

AOTC_PY_FUNCTION(set_output_at)
{
    aotc_instance *instance;
    Py_ssize_t index, bytes;
    unsigned long long address;
    if (!PyArg_ParseTuple(args, "O&nKn", as_instance, &instance, &index, &address, &bytes))
        return NULL;
    aotc_diag diag;
    aotc_status status = aotc_instance_set_output(instance, (size_t)index,
                                                  (void *)(uintptr_t)address, (size_t)bytes, &diag);
    return aotc_py_result(status, &diag);
}

AOTC_PY_FUNCTION(set_seed)
{
    aotc_instance *instance;
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "O&K", as_instance, &instance, &seed))
        return NULL;
    aotc_instance_set_seed(instance, seed);
    return Py_NewRef(Py_None);
}

AOTC_PY_FUNCTION(run)
{
    aotc_instance *instance;
    if (!PyArg_ParseTuple(args, "O&", as_instance, &instance))
        return NULL;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_instance_run(instance, &diag));
    return aotc_py_result(status, &diag);
}

AOTC_PY_FUNCTION(enqueue)
{
    aotc_instance *instance;
    unsigned long long stream;
    if (!PyArg_ParseTuple(args, "O&K", as_instance, &instance, &stream))
        return NULL;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_instance_enqueue(instance, (void *)(uintptr_t)stream, &diag));
    return aotc_py_result(status, &diag);
}

AOTC_PY_FUNCTION(graph_count)
{
    aotc_instance *instance;
    if (!PyArg_ParseTuple(args, "O&", as_instance, &instance))
        return NULL;
    size_t count;
    aotc_diag diag;
    aotc_status status = aotc_instance_graph_count(instance, &count, &diag);
    return status == AOTC_OK ? PyLong_FromSize_t(count) : aotc_py_raise(status, &diag);
}

AOTC_PY_FUNCTION(grown_bytes)
{
    aotc_instance *instance;
    if (!PyArg_ParseTuple(args, "O&", as_instance, &instance))
        return NULL;
    return PyLong_FromSize_t(aotc_instance_grown_bytes(instance));
}

AOTC_PY_FUNCTION(trim)
{
    aotc_instance *instance;
    if (!PyArg_ParseTuple(args, "O&", as_instance, &instance))
        return NULL;
    aotc_instance_trim(instance);
    return Py_NewRef(Py_None);
}

const PyMethodDef aotc_py_plan_functions[] = {
    {AOTC_PY_ROW(load_plan)},
    {AOTC_PY_ROW(save_plan)},
    {AOTC_PY_ROW(shape_sets)},
    {AOTC_PY_ROW(takes_any_batch)},
    {AOTC_PY_ROW(is_for_cuda)},
    {AOTC_PY_ROW(version_and_digest)},
    {AOTC_PY_ROW(labels)},
    {AOTC_PY_ROW(create_instance)},
    {AOTC_PY_ROW(set_input)},
    {AOTC_PY_ROW(set_input_at)},
    {AOTC_PY_ROW(output_type)},
    {AOTC_PY_ROW(result_type)},
    {AOTC_PY_ROW(set_output)},
    {AOTC_PY_ROW(set_output_at)},
    {AOTC_PY_ROW(set_seed)},
    {AOTC_PY_ROW(run)},
    {AOTC_PY_ROW(enqueue)},
    {AOTC_PY_ROW(graph_count)},
    {AOTC_PY_ROW(grown_bytes)},
    {AOTC_PY_ROW(trim)},
    {NULL},
};
