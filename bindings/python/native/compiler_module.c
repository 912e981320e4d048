/* aotc._compiler, which is apart from the runtime because it brings LLVM in. */
#include "glue.h"

#include <stdlib.h>
#include <time.h>

#include "aotc/compiler.h"
#include "aotc/custom.h"
#include "base/defaults.h"
#include "frontend/model.h"

enum {
    SIGNAL_CHECK_MS = 50 /* taking the GIL may mean waiting for another thread */
};

AOTC_PY_CONVERTER(registry)

/* The texts in a tuple of bytes, which keeps them alive, and then NULL. */
static const char **list_words(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **words = calloc((size_t)count + 1, sizeof *words);
    if (!words)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; words && i < count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &words[i])) {
            free(words);
            return NULL;
        }
    }
    return words;
}

typedef struct listener {
    PyObject *notices;                  /* NULL after a failure */
    PyObject *type, *value, *traceback; /* what a signal's handler raised */
    int64_t next_check_ms;
} listener;

/* Appends (is a warning, text). */
static void keep_notice(void *context, aotc_notice_kind kind, const char *text)
{
    listener *l = context;
    PyGILState_STATE state = PyGILState_Ensure();
    if (l->notices)
        aotc_py_append(&l->notices, Py_BuildValue("iy", kind == AOTC_NOTICE_WARNING, text));
    PyGILState_Release(state);
}

static bool is_interrupted(void *context)
{
    listener *l = context;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!l->type && l->notices && ms >= l->next_check_ms) {
        l->next_check_ms = ms + SIGNAL_CHECK_MS;
        PyGILState_STATE state = PyGILState_Ensure();
        if (PyErr_CheckSignals() < 0)
            PyErr_Fetch(&l->type, &l->value, &l->traceback);
        PyGILState_Release(state);
    }
    return l->type || !l->notices;
}

static PyObject *run_request(aotc_compile_request *request, PyObject *notices)
{
    listener l = {.notices = Py_NewRef(notices)};
    request->notice = keep_notice;
    request->should_stop = is_interrupted;
    request->notice_context = &l;
    void *bytes;
    size_t size;
    aotc_diag diag;
    aotc_status status;
    AOTC_PY_UNLOCKED(status = aotc_compile_to_memory(request, &bytes, &size, &diag));
    PyObject *plan = NULL;
    if (l.type)
        PyErr_Restore(l.type, l.value, l.traceback);
    else if (l.notices)
        plan = status == AOTC_OK ? PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size)
                                 : aotc_py_raise(status, &diag);
    Py_XDECREF(l.notices);
    free(bytes);
    return plan;
}

/* Of the path, the graph and the weights, those that are not given are None. */
AOTC_PY_FUNCTION(compile)
{
    const char *path, *graph, *params;
    Py_ssize_t path_bytes, graph_bytes, params_bytes;
    aotc_registry *registry;
    PyObject *flags, *notices;
    if (!PyArg_ParseTuple(args, "z#z#z#O!O&O!", &path, &path_bytes, &graph, &graph_bytes, &params,
                          &params_bytes, &PyTuple_Type, &flags, as_registry, &registry,
                          &PyList_Type, &notices))
        return NULL;
    const char **words = list_words(flags);
    if (!words)
        return NULL;
    aotc_compile_request request = {.size = sizeof request,
                                    .flags = words,
                                    .model_path = path,
                                    .graph = graph,
                                    .graph_bytes = (size_t)graph_bytes,
                                    .params = params,
                                    .params_bytes = (size_t)params_bytes,
                                    .registry = registry};
    PyObject *plan = run_request(&request, notices);
    free(words);
    return plan;
}

/* The files of the graph, the weights and the shapes that a path leads to, or None for each. */
AOTC_PY_FUNCTION(sources)
{
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    aotc_model *model = NULL;
    aotc_diag diag;
    aotc_status status;
    aotc_host_settings host = aotc_enter_defaults();
    AOTC_PY_UNLOCKED(status = aotc_model_open(path, NULL, &model, &diag));
    aotc_leave_defaults(&host);
    if (status != AOTC_OK)
        return aotc_py_raise(status, &diag);
    aotc_model_sources found = aotc_model_sources_of(model);
    PyObject *paths = Py_BuildValue("yyyy", found.graph, found.params, found.shapes, found.labels);
    aotc_model_close(model);
    return paths;
}

PyMODINIT_FUNC PyInit__compiler(void);

PyMODINIT_FUNC PyInit__compiler(void)
{
    static PyMethodDef functions[] = {{AOTC_PY_ROW(compile)}, {AOTC_PY_ROW(sources)}, {NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "aotc._compiler", NULL, 0, functions};
    return PyModule_Create(&definition);
}
