#include "compiler/options.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "base/concurrency.h"
#include "base/number.h"
#include "compiler/input_flags.h"
#include "frontend/pixel_format.h"

static bool read_whole_number(const char *text, int64_t *out_count)
{
    return aotc_parse_int(&text, out_count) && !*text;
}

static aotc_status take_string(aotc_flag_value value)
{
    aotc_strings *strings = value.field;
    return aotc_flag_push(value, strings, value.text);
}

static aotc_status take_pixels(aotc_flag_value value)
{
    aotc_pixel_format format;
    AOTC_TRY(aotc_pixel_format_parse(value.text, &format, value.diag));
    return take_string(value);
}

/* A path may have an equals sign of its own. */
static aotc_status take_labels(aotc_flag_value value)
{
    aotc_label_files *files = value.field;
    aotc_label_file file = {.path = value.text};
    const char *equals = strchr(value.text, '=');
    if (equals && access(value.text, F_OK) != 0) {
        file =
            (aotc_label_file){.output = aotc_flag_text_before(value, equals), .path = equals + 1};
        if (!file.output)
            return aotc_out_of_memory(value.diag);
    }
    return aotc_flag_push(value, files, file);
}

static aotc_status add_named_count(aotc_flag_value value, const char *name_end, int64_t count)
{
    aotc_named_counts *list = value.field;
    aotc_named_count added = {.name = aotc_flag_text_before(value, name_end), .count = count};
    if (!added.name)
        return aotc_out_of_memory(value.diag);
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].name, added.name) == 0)
            return aotc_flag_refuse(value, "'%s' is given twice", added.name);
    }
    return aotc_flag_push(value, list, added);
}

/* A name may have colons of its own, so ROWS is what starts like a number after the last. */
static aotc_status take_mutable(aotc_flag_value value)
{
    const char *colon = strrchr(value.text, ':');
    bool has_rows = colon && strchr("-0123456789", colon[1]);
    int64_t rows = 0;
    if (colon == value.text || (has_rows && (!read_whole_number(colon + 1, &rows) || rows < 1)))
        return aotc_flag_refuse(value, "expected a weight's name, and perhaps its room for rows "
                                       "from 1 on, as in embed_weight:50000");
    return add_named_count(value, has_rows ? colon : strchr(value.text, '\0'), rows);
}

static aotc_status take_csr(aotc_flag_value value)
{
    const char *equals = strrchr(value.text, '=');
    int64_t count = 0;
    if (!equals || equals == value.text || !read_whole_number(equals + 1, &count) || count < 1 ||
        count > AOTC_MAX_ELEMENTS)
        return aotc_flag_refuse(value, "expected an input's name and the most values that it may "
                                       "store, from 1 to 2^40, as in data=4000");
    return add_named_count(value, equals, count);
}

static aotc_status take_batch(aotc_flag_value value)
{
    aotc_batch_sizes *batches = value.field;
    const char *text = value.text;
    do {
        int64_t batch = 0;
        if (!aotc_parse_int(&text, &batch) || batch < 1 || (*text && *text != ','))
            return aotc_flag_refuse(value, "expected sizes from 1 on with commas, as in 1,4,16");
        for (size_t i = 0; i < batches->count; i++) {
            if (batches->items[i] == batch)
                return aotc_flag_refuse(value, "%" PRId64 " is given twice", batch);
        }
        AOTC_TRY(aotc_flag_push(value, batches, batch));
    } while (*text++ == ',');
    return AOTC_OK;
}

static aotc_status take_target(aotc_flag_value value)
{
    bool *for_cuda = value.field;
    *for_cuda = strcmp(value.text, "cuda") == 0;
    if (!*for_cuda && strcmp(value.text, "cpu") != 0)
        return aotc_flag_refuse(value, "expected cpu or cuda");
    return AOTC_OK;
}

static aotc_status take_arch(aotc_flag_value value)
{
    aotc_cuda_options *cuda = value.field;
    const char *text = value.text;
    do {
        int64_t number = 0;
        bool named = strncmp(text, "sm_", 3) == 0;
        text += named ? 3 : 0;
        if (!named || !aotc_parse_int(&text, &number) || number < 1 || number > UINT32_MAX ||
            (*text && *text != ','))
            return aotc_flag_refuse(value, "expected architectures with commas, as in sm_80,sm_90");
        for (uint32_t i = 0; i < cuda->architecture_count; i++) {
            if (cuda->architectures[i] == number)
                return aotc_flag_refuse(value, "sm_%u is given twice", (unsigned)number);
        }
        if (cuda->architecture_count == AOTC_CUDA_MAX_ARCHITECTURES)
            return aotc_flag_refuse(value, "a plan has at most %d architectures",
                                    AOTC_CUDA_MAX_ARCHITECTURES);
        cuda->architectures[cuda->architecture_count++] = (uint32_t)number;
    } while (*text++ == ',');
    return AOTC_OK;
}

static aotc_status take_precision(aotc_flag_value value)
{
    for (aotc_precision precision = 0; precision < AOTC_PRECISION_COUNT; precision++) {
        if (strcmp(value.text, aotc_precision_name(precision)) == 0) {
            *(aotc_precision *)value.field = precision;
            return AOTC_OK;
        }
    }
    return aotc_flag_refuse(value, "expected float32, tf32, float16 or bfloat16");
}

/* The 16-bit precisions include it, so they win in either order. */
static aotc_status take_tf32(aotc_flag_value value)
{
    aotc_precision *precision = value.field;
    if (*precision == AOTC_PRECISION_FLOAT32)
        *precision = AOTC_PRECISION_TF32;
    return AOTC_OK;
}

static aotc_status take_streams(aotc_flag_value value)
{
    return aotc_flag_take_count(value, AOTC_MAX_STREAMS);
}

/* --prefer-library wins, in either order. */
static aotc_status take_no_winograd(aotc_flag_value value)
{
    aotc_product_choice *products = value.field;
    if (*products != AOTC_PRODUCTS_LIBRARY)
        *products = AOTC_PRODUCTS_DIRECT;
    return AOTC_OK;
}

static aotc_status take_prefer_library(aotc_flag_value value)
{
    *(aotc_product_choice *)value.field = AOTC_PRODUCTS_LIBRARY;
    return AOTC_OK;
}

static aotc_status take_vector_lanes(aotc_flag_value value)
{
    int64_t lanes = 0;
    if (!read_whole_number(value.text, &lanes) || (lanes != 4 && lanes != 8 && lanes != 16))
        return aotc_flag_refuse(value, "expected 4, 8 or 16");
    *(int *)value.field = (int)lanes;
    return AOTC_OK;
}

static aotc_status take_weights(aotc_flag_value value)
{
    static const char *const names[AOTC_WEIGHT_TYPE_COUNT] = {[AOTC_WEIGHTS_FLOAT16] = "float16",
                                                              [AOTC_WEIGHTS_BFLOAT16] = "bfloat16",
                                                              [AOTC_WEIGHTS_INT8] = "int8"};
    for (int type = AOTC_WEIGHTS_FLOAT16; type < AOTC_WEIGHT_TYPE_COUNT; type++) {
        if (strcmp(value.text, names[type]) == 0) {
            *(aotc_weight_type *)value.field = (aotc_weight_type)type;
            return AOTC_OK;
        }
    }
    return aotc_flag_refuse(
        value, "expected float16, bfloat16 or int8; a file of weights goes to --params");
}

static aotc_status take_quantize(aotc_flag_value value)
{
    *(bool *)value.field = true;
    return strcmp(value.text, "int8") == 0 ? AOTC_OK : aotc_flag_refuse(value, "expected int8");
}

#define FIELD(member) .field = offsetof(aotc_options, member)

static const aotc_flag rows[] = {
    {"--params", "FILE", "the weights (default: found beside the graph)", FIELD(params),
     .group = AOTC_MODEL_FLAGS},
    {"--shape", "NAME=DIMS[:TYPE]", "an input's shape, as in data=N,3,224,224", FIELD(shapes),
     .take = aotc_take_shape, .group = AOTC_PLAN_FLAGS, .repeats = true},
    {"--extent", "NAME=A..B[:SIZE]", "an open extent's range and typical size", FIELD(extents),
     .take = aotc_take_extent, .group = AOTC_PLAN_FLAGS, .repeats = true},
    {"--constant", "NAME=VALUE", "fix an input at numbers, or at a .npy file", FIELD(constants),
     .take = aotc_take_constant, .group = AOTC_MODEL_FLAGS, .repeats = true},
    {"--state", "INPUT=OUTPUT", "carry an output into the next run's input", FIELD(states),
     .take = aotc_take_state, .group = AOTC_PLAN_FLAGS, .repeats = true},
    {"--batch", "N,...", "batch sizes to compile, as in 1,4,16", FIELD(batches), .take = take_batch,
     .group = AOTC_PLAN_FLAGS},
    {"--pixels", "NAME=FORMAT", "take uint8 pixels, as in data=bgr-to-rgb:mean=128", FIELD(pixels),
     .take = take_pixels, .group = AOTC_MODEL_FLAGS, .repeats = true},
    {"--csr", "NAME=COUNT", "take an input as csr, of up to COUNT values", FIELD(csr_inputs),
     .take = take_csr, .group = AOTC_MODEL_FLAGS, .repeats = true},
    {"--mutable", "NAME[:ROWS]", "a table that may change while serving", FIELD(mutables),
     .take = take_mutable, .group = AOTC_PLAN_FLAGS, .repeats = true},
    {"--plugin", "LIBRARY", "a shared library of custom operators", FIELD(plugins),
     .take = take_string, .group = AOTC_MODEL_FLAGS, .repeats = true},
    {"--output", "NODE", "an output, in place of the graph's own", FIELD(outputs),
     .take = take_string, .group = AOTC_MODEL_FLAGS, .repeats = true},
    {"--labels", "[OUTPUT=]FILE", "the names of the classes, such as synset.txt",
     FIELD(annotations.label_files), .take = take_labels, .group = AOTC_PLAN_FLAGS,
     .repeats = true},
    {"--model-version", "TEXT", "a version for the plan to carry", FIELD(annotations.version),
     .group = AOTC_PLAN_FLAGS},
    {"--target", "cpu|cuda", "what runs the plan (default: cpu)", FIELD(compile.for_cuda),
     .take = take_target, .group = AOTC_PLAN_FLAGS},
    {"--cpu", "NAME,...", "processors, as LLVM names them (default: native)", FIELD(compile.cpu),
     .group = AOTC_CPU_FLAGS},
    {"--triple", "TRIPLE", "an architecture, such as aarch64-linux-gnu", FIELD(compile.triple),
     .group = AOTC_CPU_FLAGS},
    {"--standalone", NULL, "make a plan that needs no oneDNN", FIELD(compile.standalone),
     .group = AOTC_CPU_FLAGS},
    {"--weights", "TYPE", "round weights to float16, bfloat16 or int8",
     FIELD(compile.narrowing.weights), .take = take_weights, .group = AOTC_CPU_FLAGS},
    {"--quantize", "int8", "compute in integers where that is faster", FIELD(quantize),
     .take = take_quantize, .group = AOTC_CPU_FLAGS},
    {"--calibrate", "NAME=FILE.npy", "samples of an input, for --quantize", FIELD(samples),
     .take = aotc_take_named_file, .group = AOTC_CPU_FLAGS, .repeats = true},
    {"--arch", "sm_NN,...", "GPUs (default: sm_75, 80, 90, 100 and 120)", FIELD(compile.cuda),
     .take = take_arch, .group = AOTC_CUDA_FLAGS},
    {"--precision", "TYPE", "bfloat16 or, for CUDA, also tf32 or float16", FIELD(compile.precision),
     .take = take_precision, .group = AOTC_PLAN_FLAGS},
    {"--tf32", NULL, "the same as --precision tf32", FIELD(compile.precision), .take = take_tf32,
     .group = AOTC_CUDA_FLAGS},
    {"--streams", "N", "the most streams (default: as many as gain)", FIELD(compile.streams),
     .take = take_streams, .group = AOTC_PLAN_FLAGS},
    {"-O0", NULL, "turn every optional pass off", FIELD(compile.unoptimised),
     .group = AOTC_PLAN_FLAGS},
    {"--no-winograd", NULL, "sum every convolution directly", FIELD(compile.products),
     .take = take_no_winograd, .group = AOTC_CPU_FLAGS},
    {"--prefer-library", NULL, "leave every convolution and GEMM to a library",
     FIELD(compile.products), .take = take_prefer_library, .group = AOTC_PLAN_FLAGS},
    {"--tune", NULL, "measure which kernels are fastest here", FIELD(tune),
     .group = AOTC_PLAN_FLAGS},
    {"--tuning", "FILE", "the measurements to use, and for --tune to add to", FIELD(tuning),
     .group = AOTC_PLAN_FLAGS},
    {"--vector-lanes", "4|8|16", "floats in a vector (default: the processor's)",
     FIELD(compile.vector_lanes), .take = take_vector_lanes, .group = AOTC_CPU_FLAGS},
};

aotc_flag_table aotc_options_table(aotc_options *options)
{
    return (aotc_flag_table){.rows = rows, .count = AOTC_COUNT(rows), .fields = options};
}

static aotc_status check_cpu_precision(const aotc_compile_options *options, aotc_diag *diag)
{
    if (options->precision == AOTC_PRECISION_FLOAT32)
        return AOTC_OK;
    if (options->precision != AOTC_PRECISION_BFLOAT16)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "--precision %s needs --target cuda; a CPU takes float32 or bfloat16",
                         aotc_precision_name(options->precision));
    if (options->products == AOTC_PRODUCTS_LIBRARY)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "oneDNN works in float32, so leave --precision or --prefer-library out");
    return AOTC_OK;
}

aotc_status aotc_options_check(const aotc_options *options, const aotc_flag_line *line,
                               aotc_diag *diag)
{
    bool cuda = options->compile.for_cuda;
    for (size_t i = 0; i < line->flags.count; i++) {
        const aotc_flag *flag = line->flags.items[i];
        if (aotc_flag_is_in(flag, cuda ? AOTC_CPU_FLAGS : AOTC_CUDA_FLAGS))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT, "%s needs --target %s", flag->spelling,
                             cuda ? "cpu" : "cuda");
    }
    AOTC_TRY(cuda ? AOTC_OK : check_cpu_precision(&options->compile, diag));
    if (options->quantize && options->samples.count == 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "--quantize needs samples: add --calibrate NAME=FILE.npy for each input, "
                         "or use --weights int8, which needs none");
    if (!options->quantize && options->samples.count > 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "--calibrate needs --quantize int8");
    if (options->compile.narrowing.weights && options->compile.products == AOTC_PRODUCTS_LIBRARY)
        return aotc_fail(
            diag, AOTC_ERR_ARGUMENT,
            "oneDNN is given float32 weights, so leave --weights or --prefer-library out");
    return AOTC_OK;
}

aotc_status aotc_options_read(const char *const *words, aotc_arena *arena, aotc_options *options,
                              aotc_diag *diag)
{
    aotc_flag_table table = aotc_options_table(options);
    aotc_flag_reader reader = {
        .tables = &table, .table_count = 1, .accepted = AOTC_COMPILER_FLAGS, .arena = arena};
    aotc_flag_line line;
    AOTC_TRY(aotc_read_flags(&reader, words, &line, diag));
    AOTC_TRY(aotc_options_check(options, &line, diag));
    if (line.operands.count > 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "'%s' is neither a flag nor a flag's value",
                         line.operands.items[0]);
    return AOTC_OK;
}

aotc_status aotc_read_model_feeds(const aotc_options *options, aotc_arena *arena,
                                  aotc_feeds *out_feeds, aotc_diag *diag)
{
    aotc_pixel_source pixels = {.flags = options->pixels.items,
                                .flag_count = options->pixels.count};
    return aotc_read_feeds(&options->inputs, pixels, arena, out_feeds, diag);
}

aotc_import_options aotc_import_options_of(const aotc_options *options)
{
    return (aotc_import_options){.inputs = options->shapes.items,
                                 .input_count = options->shapes.count,
                                 .pixels = options->pixels.items,
                                 .pixel_count = options->pixels.count,
                                 .outputs = options->outputs.items,
                                 .output_count = options->outputs.count,
                                 .csr_inputs = options->csr_inputs,
                                 .mutables = options->mutables,
                                 .extents = options->extents,
                                 .constants = options->constants,
                                 .states = options->states};
}
