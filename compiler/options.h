/* All that a caller may ask of the compiler. An option is a field here and a row in options.c. */
#ifndef AOTC_COMPILER_OPTIONS_H
#define AOTC_COMPILER_OPTIONS_H

#include "compiler/compile.h"
#include "compiler/feeds.h"
#include "compiler/flags.h"
#include "compiler/notes.h"
#include "frontend/model.h"

typedef AOTC_LIST(int64_t) aotc_batch_sizes;
typedef AOTC_LIST(const char *) aotc_strings;

/* Zero means the default throughout. */
typedef struct aotc_options {
    const char *params;
    aotc_input_specs shapes;
    aotc_extent_specs extents;
    aotc_constant_specs constants;
    aotc_state_specs states;
    aotc_batch_sizes batches;
    aotc_strings outputs, pixels, plugins;
    aotc_named_counts mutables, csr_inputs;
    bool quantize;
    aotc_named_files samples; /* to calibrate with */
    bool tune;
    const char *tuning; /* the file of measurements */
    aotc_annotations annotations;
    aotc_compile_options compile;

    /* The library has no flags for the rest. */
    const char *destination;              /* of the result; it may be no file that is read */
    aotc_named_files inputs;              /* for whatever runs the model */
    const struct aotc_registry *registry; /* custom operators, besides those of `plugins` */
    aotc_notice_function *notice;
    void *notice_context;
    aotc_stage_listener stages;
    aotc_plan_viewer viewer;
    aotc_input_specs calibration_shapes; /* as in compiler/build.h */
} aotc_options;

/* The groups of flags. The first is what importing needs, whether for a plan or the interpreter. */
#define AOTC_MODEL_FLAGS "model"
#define AOTC_PLAN_FLAGS "plan"
#define AOTC_CPU_FLAGS "cpu"
#define AOTC_CUDA_FLAGS "cuda"
#define AOTC_COMPILER_FLAGS                                                                        \
    AOTC_MODEL_FLAGS " " AOTC_PLAN_FLAGS " " AOTC_CPU_FLAGS " " AOTC_CUDA_FLAGS

/* Adds what the flags say to `options`. `words` ends with NULL, and must outlive them. */
aotc_status aotc_options_read(const char *const *words, aotc_arena *arena, aotc_options *options,
                              aotc_diag *diag);

/* The two halves of that, for a caller with flags of its own. */
aotc_flag_table aotc_options_table(aotc_options *options);
aotc_status aotc_options_check(const aotc_options *options, const aotc_flag_line *line,
                               aotc_diag *diag);

/* The files of --input, for a model that is imported with these options. */
aotc_status aotc_read_model_feeds(const aotc_options *options, aotc_arena *arena,
                                  aotc_feeds *out_feeds, aotc_diag *diag);
aotc_import_options aotc_import_options_of(const aotc_options *options);

#endif
