/* The profiler. */
#include "glue.h"

#include "aotc/profiler.h"

AOTC_PY_CONVERTER(instance)
AOTC_PY_CONVERTER(profiler)

static void release_profiler(void *profiler)
{
    aotc_profiler_release(profiler);
}

AOTC_PY_FUNCTION(create_profiler)
{
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(args, "n", &bytes))
        return NULL;
    aotc_profiler *profiler;
    aotc_diag diag;
    aotc_status status = aotc_profiler_create((size_t)bytes, &profiler, &diag);
    if (status != AOTC_OK)
        return aotc_py_raise(status, &diag);
    return aotc_py_wrap(profiler, "profiler", release_profiler, NULL);
}

AOTC_PY_FUNCTION(set_profiler)
{
    aotc_instance *instance;
    aotc_profiler *profiler = NULL;
    PyObject *given;
    if (!PyArg_ParseTuple(args, "O&O", as_instance, &instance, &given) ||
        (given != Py_None && !as_profiler(given, &profiler)))
        return NULL;
    aotc_diag diag;
    return aotc_py_result(aotc_instance_set_profiler(instance, profiler, &diag), &diag);
}

static PyObject *change_state(PyObject *args, aotc_status change(aotc_profiler *, aotc_diag *))
{
    aotc_profiler *profiler;
    if (!PyArg_ParseTuple(args, "O&", as_profiler, &profiler))
        return NULL;
    aotc_diag diag;
    return aotc_py_result(change(profiler, &diag), &diag);
}

AOTC_PY_FUNCTION(start)
{
    return change_state(args, aotc_profiler_start);
}

AOTC_PY_FUNCTION(pause_recording)
{
    return change_state(args, aotc_profiler_pause);
}

AOTC_PY_FUNCTION(stop)
{
    return change_state(args, aotc_profiler_stop);
}

typedef aotc_status named_event(aotc_profiler *, const char *, const char *, aotc_diag *);

static PyObject *record(PyObject *args, named_event *event)
{
    aotc_profiler *profiler;
    const char *domain, *name;
    if (!PyArg_ParseTuple(args, "O&ss", as_profiler, &profiler, &domain, &name))
        return NULL;
    aotc_diag diag;
    return aotc_py_result(event(profiler, domain, name, &diag), &diag);
}

AOTC_PY_FUNCTION(begin_task)
{
    return record(args, aotc_profiler_begin_task);
}

AOTC_PY_FUNCTION(end_task)
{
    return record(args, aotc_profiler_end_task);
}

AOTC_PY_FUNCTION(mark)
{
    return record(args, aotc_profiler_mark);
}

typedef aotc_status counter_event(aotc_profiler *, const char *, const char *, int64_t,
                                  aotc_diag *);

static PyObject *count(PyObject *args, counter_event *event)
{
    aotc_profiler *profiler;
    const char *domain, *name;
    long long value;
    if (!PyArg_ParseTuple(args, "O&ssL", as_profiler, &profiler, &domain, &name, &value))
        return NULL;
    aotc_diag diag;
    return aotc_py_result(event(profiler, domain, name, value, &diag), &diag);
}

AOTC_PY_FUNCTION(set_counter)
{
    return count(args, aotc_profiler_set_counter);
}

AOTC_PY_FUNCTION(add_to_counter)
{
    return count(args, aotc_profiler_add_to_counter);
}

AOTC_PY_FUNCTION(dropped)
{
    aotc_profiler *profiler;
    if (!PyArg_ParseTuple(args, "O&", as_profiler, &profiler))
        return NULL;
    return PyLong_FromUnsignedLongLong(aotc_profiler_dropped(profiler));
}

AOTC_PY_FUNCTION(report)
{
    aotc_profiler *profiler;
    int kind;
    if (!PyArg_ParseTuple(args, "O&i", as_profiler, &profiler, &kind))
        return NULL;
    char *text;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_profiler_report(profiler, (aotc_report)kind, &text, &diag));
    PyObject *result = status == AOTC_OK ? aotc_py_text(text) : aotc_py_raise(status, &diag);
    aotc_profiler_free_report(text);
    return result;
}

AOTC_PY_FUNCTION(dump)
{
    aotc_profiler *profiler;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", as_profiler, &profiler, &path))
        return NULL;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_profiler_dump(profiler, path, &diag));
    return aotc_py_result(status, &diag);
}

const PyMethodDef aotc_py_profiler_functions[] = {
    {AOTC_PY_ROW(create_profiler)},
    {AOTC_PY_ROW(set_profiler)},
    {AOTC_PY_ROW(start)},
    {AOTC_PY_ROW(pause_recording)},
    {AOTC_PY_ROW(stop)},
    {AOTC_PY_ROW(begin_task)},
    {AOTC_PY_ROW(end_task)},
    {AOTC_PY_ROW(mark)},
    {AOTC_PY_ROW(set_counter)},
    {AOTC_PY_ROW(add_to_counter)},
    {AOTC_PY_ROW(dropped)},
    {AOTC_PY_ROW(report)},
    {AOTC_PY_ROW(dump)},
    {NULL},
};
