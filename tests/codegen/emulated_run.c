#include "tests/codegen/emulated_run.h"

#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/bundle.h"
#include "io/elements.h"
#include "io/npy.h"
#include "target/target.h"
#include "tests/ir/graph_text.h"

enum {
    NPY_TEXT_BYTES = 246 /* with what comes before it, a multiple of 64 */
};

/* This program is in build/tests. */
static const char *runner_path(aotc_arena *arena)
{
    char self[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", self));
    *strrchr(self, '/') = '\0';
    return aotc_arena_format(arena, "%s/../aarch64/run_plan", self);
}

aotc_compile_options emulated_aarch64_options(void)
{
    aotc_arena arena = {0};
    bool is_built = access(runner_path(&arena), X_OK) == 0;
    aotc_arena_release(&arena);
    if (!is_built)
        skip();
    return (aotc_compile_options){.triple = AOTC_AARCH64_TRIPLE};
}

bool needs_emulation(const aotc_plan *plan)
{
    const char *triple = aotc_program_string(plan->programs, plan->programs->record->triple);
    return strcmp(triple, AOTC_AARCH64_TRIPLE) == 0 && strcmp(triple, AOTC_TRIPLE) != 0;
}

aotc_tensor port_type(const aotc_plan *plan, const aotc_graph *sized, size_t port)
{
    size_t inputs = aotc_plan_input_count(plan);
    if (sized) {
        return aotc_tensor_of(sized, port < inputs ? sized->inputs.items[port].value
                                                   : sized->outputs.items[port - inputs].value);
    }
    const aotc_signature *signature = &plan->programs->ports[port];
    aotc_tensor type = {aotc_signature_dtype(signature)};
    for (size_t axis = 0; axis < aotc_signature_rank(signature); axis++)
        aotc_append_axis(&type.shape, aotc_signature_shape(signature)[axis]);
    return type;
}

static void write_file(const char *path, aotc_bytes head, aotc_bytes body)
{
    FILE *out = fopen(path, "wb");
    assert_non_null(out);
    fwrite(head.data, 1, head.size, out);
    fwrite(body.data, 1, body.size, out);
    assert_int_equal(fclose(out), 0);
}

static void write_npy(const char *path, const aotc_tensor *port, const void *data)
{
    const aotc_stored_type *type = aotc_stored_type_by_id(port->dtype);
    aotc_diag text;
    aotc_diag_set(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                  type->size == 1 ? '|' : '<', type->code);
    for (int axis = 0; axis < port->shape.rank; axis++)
        aotc_diag_append(&text, "%" PRId64 ",", port->shape.dims[axis]);
    aotc_diag_append(&text, ")}");
    char head[2 * NPY_TEXT_BYTES];
    int size = snprintf(head, sizeof head, "\x93NUMPY\1%c%c%c%-*.*s", 0, NPY_TEXT_BYTES, 0,
                        NPY_TEXT_BYTES, NPY_TEXT_BYTES, text.message);
    write_file(path, (aotc_bytes){head, (size_t)size}, (aotc_bytes){data, aotc_tensor_bytes(port)});
}

static aotc_status read_outputs(const aotc_plan *plan, const aotc_graph *sized, const char *path,
                                void *const *outputs, aotc_arena *arena, aotc_diag *diag)
{
    aotc_bytes archive;
    aotc_bundle bundle;
    AOTC_TRY(aotc_read_file(path, arena, &archive, diag));
    AOTC_TRY(aotc_bundle_open_archive(path, archive, arena, &bundle, diag));
    assert_int_equal(bundle.members.count, aotc_plan_output_count(plan));
    for (size_t i = 0; i < bundle.members.count; i++) {
        aotc_tensor tensor;
        AOTC_TRY(aotc_bundle_read(&bundle, &bundle.members.items[i], diag));
        AOTC_TRY(aotc_npy_parse(bundle.members.items[i].bytes, arena, &tensor, NULL, diag));
        aotc_tensor wanted = port_type(plan, sized, aotc_plan_input_count(plan) + i);
        assert_int_equal(aotc_tensor_bytes(&tensor), aotc_tensor_bytes(&wanted));
        memcpy(outputs[i], tensor.data, aotc_tensor_bytes(&tensor));
    }
    return AOTC_OK;
}

static bool succeeds(const char *const *words)
{
    pid_t child;
    int status;
    return posix_spawnp(&child, words[0], NULL, NULL, (char *const *)words, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

aotc_status run_emulated(const aotc_plan *plan, const aotc_graph *sized, uint32_t threads,
                         const void *const *inputs, void *const *outputs, aotc_diag *diag)
{
    aotc_arena arena = {0};
    char folder[] = "/tmp/aotc-emulated-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const char *plan_path = aotc_arena_format(&arena, "%s/plan", folder);
    const char *out_path = aotc_arena_format(&arena, "%s/out.npz", folder);
    write_file(plan_path, (aotc_bytes){"", 0}, (aotc_bytes){plan->bytes, plan->size});
    const char *features = aotc_program_string(plan->programs, plan->programs->record->features);
    const char *words[16 + 2 * MOST_PORTS] = {"qemu-aarch64",
                                              "-cpu",
                                              strstr(features, "bf16")      ? "max"
                                              : strstr(features, "dotprod") ? "neoverse-n1"
                                                                            : "cortex-a53",
                                              "-L",
                                              "/usr/aarch64-linux-gnu",
                                              runner_path(&arena),
                                              plan_path,
                                              "-o",
                                              out_path,
                                              "--threads",
                                              aotc_arena_format(&arena, "%" PRIu32, threads)};
    const char **word = words;
    while (*word)
        word++;
    for (size_t i = 0; i < aotc_plan_input_count(plan); i++) {
        const aotc_signature *port = aotc_plan_input(plan, i);
        const char *path = aotc_arena_format(&arena, "%s/%zu.npy", folder, i);
        aotc_tensor type = port_type(plan, sized, i);
        write_npy(path, &type, inputs[i]);
        *word++ = "--input";
        *word++ = aotc_arena_format(&arena, "%s=%s", aotc_signature_name(port), path);
    }
    aotc_status status =
        succeeds(words) ? read_outputs(plan, sized, out_path, outputs, &arena, diag)
                        : aotc_fail(diag, AOTC_ERR_LIBRARY, "the run under qemu-aarch64 failed");
    assert_true(succeeds((const char *[]){"rm", "-r", folder, NULL}));
    aotc_arena_release(&arena);
    return status;
}
