/* Mutable tables. Their calls may wait for a run, whose operators may be waiting for the GIL. */
#include "glue.h"

#include "aotc/table.h"

AOTC_PY_CONVERTER(plan)
AOTC_PY_CONVERTER(table)

AOTC_PY_FUNCTION(tables)
{
    aotc_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", as_plan, &plan))
        return NULL;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < aotc_plan_table_count(plan); i++) {
        aotc_table *table = aotc_plan_table(plan, i);
        PyObject *capsule = aotc_py_wrap(table, "table", NULL, PyTuple_GetItem(args, 0));
        PyObject *signature = capsule ? aotc_py_signature(aotc_table_signature(table)) : NULL;
        aotc_py_append(&list, Py_BuildValue("NNn", capsule, signature,
                                            (Py_ssize_t)aotc_table_capacity(table)));
    }
    return list;
}

AOTC_PY_FUNCTION(stored_rows)
{
    aotc_table *table;
    if (!PyArg_ParseTuple(args, "O&", as_table, &table))
        return NULL;
    size_t count;
    AOTC_PY_UNLOCKED(count = aotc_table_stored_rows(table));
    return PyLong_FromSize_t(count);
}

static PyObject *move_rows(PyObject *args, bool pushing)
{
    aotc_table *table;
    Py_buffer ids, rows;
    if (!PyArg_ParseTuple(args, pushing ? "O&y*y*" : "O&y*w*", as_table, &table, &ids, &rows))
        return NULL;
    size_t count = (size_t)ids.len / sizeof(int64_t), bytes = (size_t)rows.len;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = pushing
                                  ? aotc_table_push(table, count, ids.buf, rows.buf, bytes, &diag)
                                  : aotc_table_pull(table, count, ids.buf, rows.buf, bytes, &diag));
    PyBuffer_Release(&ids);
    PyBuffer_Release(&rows);
    return aotc_py_result(status, &diag);
}

AOTC_PY_FUNCTION(push)
{
    return move_rows(args, true);
}

AOTC_PY_FUNCTION(pull)
{
    return move_rows(args, false);
}

AOTC_PY_FUNCTION(save_table)
{
    aotc_table *table;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", as_table, &table, &path))
        return NULL;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_table_save(table, path, &diag));
    return aotc_py_result(status, &diag);
}

const PyMethodDef aotc_py_table_functions[] = {
    {AOTC_PY_ROW(tables)}, {AOTC_PY_ROW(stored_rows)}, {AOTC_PY_ROW(push)},
    {AOTC_PY_ROW(pull)},   {AOTC_PY_ROW(save_table)},  {NULL},
};
