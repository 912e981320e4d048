/* What a binary that was built against the first release's headers relies on. If this does not
 * compile and link, such a binary has been broken. */
#include <assert.h>

#include "aotc/compiler.h"
#include "aotc/custom.h"
#include "aotc/profiler.h"
#include "aotc/runtime.h"
#include "aotc/table.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): types take none */
#define HAS_TYPE(value, ...) _Generic(value, __VA_ARGS__ : true, default : false)
#define VALUE(name, value) static_assert(name == value, #name)
#define MEMBER(type, name, offset, ...)                                                            \
    static_assert(offsetof(type, name) == offset && HAS_TYPE(((type *)0)->name, __VA_ARGS__), #name)
#define FUNCTION(result, name, ...) result (*const kept_##name)(__VA_ARGS__) = aotc_##name
/* NOLINTEND(bugprone-macro-parentheses) */

VALUE(AOTC_OK, 0);
VALUE(AOTC_ERR_ARGUMENT, 1);
VALUE(AOTC_ERR_MEMORY, 2);
VALUE(AOTC_ERR_IO, 3);
VALUE(AOTC_ERR_FORMAT, 4);
VALUE(AOTC_ERR_MODEL, 5);
VALUE(AOTC_ERR_UNSUPPORTED, 6);
VALUE(AOTC_ERR_LIMIT, 7);
VALUE(AOTC_ERR_LIBRARY, 8);
VALUE(AOTC_ERR_MISMATCH, 9);
VALUE(AOTC_ERR_INTERNAL, 10);
VALUE(AOTC_FLOAT32, 0);
VALUE(AOTC_FLOAT64, 1);
VALUE(AOTC_FLOAT16, 2);
VALUE(AOTC_UINT8, 3);
VALUE(AOTC_INT32, 4);
VALUE(AOTC_INT8, 5);
VALUE(AOTC_INT64, 6);
VALUE(AOTC_BOOL, 7);
VALUE(AOTC_ENGINE_DEFAULT, 0);
VALUE(AOTC_ENGINE_SERIAL, 1);
VALUE(AOTC_ENGINE_STREAMS, 2);
VALUE(AOTC_INSTANCE_NO_GRAPH, 1);
VALUE(AOTC_CUSTOM_MAX_RANK, 12);
VALUE(AOTC_CUSTOM_MAX_OUTPUTS, 64);
VALUE(AOTC_REPORT_TRACE, 0);
VALUE(AOTC_REPORT_TABLES, 1);
VALUE(AOTC_REPORT_JSON, 2);
VALUE(sizeof(aotc_diag), 4096);
VALUE(sizeof(aotc_custom_tensor), 104);
VALUE(sizeof(aotc_custom_attribute), 16);

MEMBER(aotc_diag, message, 0, char *);
MEMBER(aotc_instance_options, size, 0, uint32_t);
MEMBER(aotc_instance_options, threads, 4, uint32_t);
MEMBER(aotc_instance_options, engine, 8, uint32_t);
MEMBER(aotc_instance_options, device, 12, uint32_t);
MEMBER(aotc_instance_options, flags, 16, uint32_t);
MEMBER(aotc_instance_options, registry, 24, const struct aotc_registry *);
MEMBER(aotc_compile_request, size, 0, uint32_t);
MEMBER(aotc_compile_request, flags, 8, const char *const *);
MEMBER(aotc_compile_request, model_path, 16, const char *);
MEMBER(aotc_compile_request, graph, 24, const void *);
MEMBER(aotc_compile_request, graph_bytes, 32, size_t);
MEMBER(aotc_compile_request, params, 40, const void *);
MEMBER(aotc_compile_request, params_bytes, 48, size_t);
MEMBER(aotc_compile_request, registry, 56, const struct aotc_registry *);
MEMBER(aotc_custom_tensor, dtype, 0, uint32_t);
MEMBER(aotc_custom_tensor, rank, 4, uint32_t);
MEMBER(aotc_custom_tensor, shape, 8, int64_t *);
MEMBER(aotc_custom_attribute, name, 0, const char *);
MEMBER(aotc_custom_attribute, value, 8, const char *);
MEMBER(aotc_custom_node, size, 0, uint32_t);
MEMBER(aotc_custom_node, attribute_count, 4, uint32_t);
MEMBER(aotc_custom_node, input_count, 8, uint32_t);
MEMBER(aotc_custom_node, output_count, 12, uint32_t);
MEMBER(aotc_custom_node, name, 16, const char *);
MEMBER(aotc_custom_node, attributes, 24, const aotc_custom_attribute *);
MEMBER(aotc_custom_node, inputs, 32, const aotc_custom_tensor *);
MEMBER(aotc_custom_node, outputs, 40, aotc_custom_tensor *);
MEMBER(aotc_custom_node, on_device, 48, uint32_t);
MEMBER(aotc_custom_call, size, 0, uint32_t);
MEMBER(aotc_custom_call, node, 8, const aotc_custom_node *);
MEMBER(aotc_custom_call, inputs, 16, const void *const *);
MEMBER(aotc_custom_call, outputs, 24, void *const *);
MEMBER(aotc_custom_call, stream, 32, void *);
MEMBER(aotc_custom_call, begin_span, 40, aotc_status (*)(aotc_custom_call *, const char *));
MEMBER(aotc_custom_call, end_span, 48, aotc_status (*)(aotc_custom_call *));
MEMBER(aotc_custom_operator, size, 0, uint32_t);
MEMBER(aotc_custom_operator, version, 4, uint32_t);
MEMBER(aotc_custom_operator, name, 8, const char *);
MEMBER(aotc_custom_operator, context, 16, void *);
MEMBER(aotc_custom_operator, ignored_inputs, 24, uint64_t);
MEMBER(aotc_custom_operator, output_names, 32, const char *);
MEMBER(aotc_custom_operator, infer, 40, aotc_status (*)(void *, aotc_custom_node *, aotc_diag *));
MEMBER(aotc_custom_operator, create, 48,
       aotc_status (*)(void *, const aotc_custom_node *, void **, aotc_diag *));
MEMBER(aotc_custom_operator, forward, 56, aotc_status (*)(void *, aotc_custom_call *, aotc_diag *));
MEMBER(aotc_custom_operator, forward_cuda, 64,
       aotc_status (*)(void *, aotc_custom_call *, aotc_diag *));
MEMBER(aotc_custom_operator, destroy, 72, void (*)(void *));

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): no function is const */
FUNCTION(const char *, version, void);
FUNCTION(aotc_status, plan_load, const char *, aotc_plan **, aotc_diag *);
FUNCTION(aotc_status, plan_load_memory, const void *, size_t, aotc_plan **, aotc_diag *);
FUNCTION(void, plan_release, aotc_plan *);
FUNCTION(size_t, plan_input_count, const aotc_plan *);
FUNCTION(size_t, plan_output_count, const aotc_plan *);
FUNCTION(const aotc_signature *, plan_input, const aotc_plan *, size_t);
FUNCTION(const aotc_signature *, plan_output, const aotc_plan *, size_t);
FUNCTION(size_t, plan_shape_set_count, const aotc_plan *);
FUNCTION(const aotc_signature *, plan_shape_set_input, const aotc_plan *, size_t, size_t);
FUNCTION(const aotc_signature *, plan_shape_set_output, const aotc_plan *, size_t, size_t);
FUNCTION(bool, plan_takes_any_batch, const aotc_plan *);
FUNCTION(const char *, signature_name, const aotc_signature *);
FUNCTION(aotc_dtype, signature_dtype, const aotc_signature *);
FUNCTION(size_t, signature_rank, const aotc_signature *);
FUNCTION(const int64_t *, signature_shape, const aotc_signature *);
FUNCTION(size_t, signature_bytes, const aotc_signature *);
FUNCTION(aotc_status, instance_create, const aotc_plan *, const aotc_instance_options *,
         aotc_instance **, aotc_diag *);
FUNCTION(void, instance_destroy, aotc_instance *);
FUNCTION(aotc_status, instance_close, aotc_instance *, aotc_diag *);
FUNCTION(aotc_status, instance_set_input, aotc_instance *, size_t, aotc_dtype, size_t,
         const int64_t *, const void *, aotc_diag *);
FUNCTION(aotc_status, instance_output, aotc_instance *, size_t, const aotc_signature **,
         aotc_diag *);
FUNCTION(aotc_status, instance_set_output, aotc_instance *, size_t, void *, size_t, aotc_diag *);
FUNCTION(aotc_status, instance_run, aotc_instance *, aotc_diag *);
FUNCTION(aotc_status, instance_enqueue, aotc_instance *, void *, aotc_diag *);
FUNCTION(aotc_status, compile_to_file, const aotc_compile_request *, const char *, aotc_diag *);
FUNCTION(aotc_status, compile_to_memory, const aotc_compile_request *, void **, size_t *,
         aotc_diag *);
FUNCTION(aotc_status, registry_create, aotc_registry **, aotc_diag *);
FUNCTION(void, registry_destroy, aotc_registry *);
FUNCTION(aotc_status, registry_add, aotc_registry *, const aotc_custom_operator *, aotc_diag *);
FUNCTION(aotc_status, registry_load, aotc_registry *, const char *, aotc_diag *);
FUNCTION(aotc_status, profiler_create, size_t, aotc_profiler **, aotc_diag *);
FUNCTION(void, profiler_release, aotc_profiler *);
FUNCTION(aotc_status, instance_set_profiler, aotc_instance *, aotc_profiler *, aotc_diag *);
FUNCTION(aotc_status, profiler_start, aotc_profiler *, aotc_diag *);
FUNCTION(aotc_status, profiler_pause, aotc_profiler *, aotc_diag *);
FUNCTION(aotc_status, profiler_stop, aotc_profiler *, aotc_diag *);
FUNCTION(aotc_status, profiler_begin_task, aotc_profiler *, const char *, const char *,
         aotc_diag *);
FUNCTION(aotc_status, profiler_end_task, aotc_profiler *, const char *, const char *, aotc_diag *);
FUNCTION(aotc_status, profiler_set_counter, aotc_profiler *, const char *, const char *, int64_t,
         aotc_diag *);
FUNCTION(aotc_status, profiler_add_to_counter, aotc_profiler *, const char *, const char *, int64_t,
         aotc_diag *);
FUNCTION(aotc_status, profiler_mark, aotc_profiler *, const char *, const char *, aotc_diag *);
FUNCTION(uint64_t, profiler_dropped, aotc_profiler *);
FUNCTION(aotc_status, profiler_report, aotc_profiler *, aotc_report, char **, aotc_diag *);
FUNCTION(void, profiler_free_report, char *);
FUNCTION(aotc_status, profiler_dump, aotc_profiler *, const char *, aotc_diag *);
FUNCTION(size_t, plan_table_count, const aotc_plan *);
FUNCTION(aotc_table *, plan_table, const aotc_plan *, size_t);
FUNCTION(const aotc_signature *, table_signature, const aotc_table *);
FUNCTION(size_t, table_capacity, const aotc_table *);
FUNCTION(size_t, table_stored_rows, const aotc_table *);
FUNCTION(aotc_status, table_push, aotc_table *, size_t, const int64_t *, const void *, size_t,
         aotc_diag *);
FUNCTION(aotc_status, table_pull, const aotc_table *, size_t, const int64_t *, void *, size_t,
         aotc_diag *);
FUNCTION(aotc_status, table_save, const aotc_table *, const char *, aotc_diag *);
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */
static_assert(HAS_TYPE(&aotc_plugin_operator, const aotc_custom_operator *(*)(size_t)),
              "a plugin's entry");
