/* The plan file of docs/contributing/plan-format.md. Little-endian, and without padding. */
#ifndef AOTC_FORMAT_PLAN_H
#define AOTC_FORMAT_PLAN_H

#include "base/dtype.h"
#include "format/checksum.h"
#include "format/routine.h"

#define AOTC_PLAN_MAGIC "AOTCPLAN"
#define AOTC_PLAN_NONE UINT32_MAX
/* The triple of a CUDA program, whose `cpu` lists its architectures: "sm_80,sm_90". */
#define AOTC_CUDA_TRIPLE "nvptx64-nvidia-cuda"

enum {
    AOTC_PLAN_VERSION = 2,
    AOTC_PLAN_MAX_PROGRAMS = 1024,
    AOTC_PLAN_ALIGNMENT = 64, /* of sections, weights and arena blocks */
    /* In a CUDA plan: of each space on the device, and of the weights and blocks within them. */
    AOTC_CUDA_ALIGNMENT = 256,
    /* Of whatever a kernel or a library reads there, and of what a library writes. */
    AOTC_CUDA_OPERAND_ALIGNMENT = 16,
    AOTC_CUDA_MAX_SHARED_BYTES = 64 << 10, /* that a block can have on every GPU */
    AOTC_CUDA_TICKETS = 1024
};

/* The table of sections follows the header. */
typedef struct aotc_plan_header {
    char magic[8];
    uint32_t version;
    uint32_t section_count;
    uint64_t file_bytes;
    uint64_t checksum; /* see aotc_plan_seal() */
} aotc_plan_header;

/* A header's checksum, from that of all that follows it. Damage cannot change the version. */
static inline uint64_t aotc_plan_seal(uint32_t version, uint64_t body_checksum)
{
    return version > 1 ? body_checksum + version : body_checksum;
}

static inline uint64_t aotc_plan_checksum(const aotc_plan_header *header, size_t file_bytes)
{
    return aotc_plan_seal(header->version, aotc_checksum(header + 1, file_bytes - sizeof *header));
}

/* Each section is an array of the record named here, and records refer to each other by number.
 * A section that is absent is empty. A "string" is an offset into STRINGS. */
typedef enum aotc_section_tag {
    AOTC_SECTION_STRINGS,  /* char: texts that end with NUL */
    AOTC_SECTION_NUMBERS,  /* uint32_t: lists, such as a step's events and layers */
    AOTC_SECTION_PROGRAMS, /* one aotc_plan_program */
    AOTC_SECTION_TENSORS,  /* aotc_plan_tensor */
    AOTC_SECTION_STEPS,    /* aotc_plan_step */
    AOTC_SECTION_OPERANDS, /* aotc_plan_operand */
    AOTC_SECTION_LAYERS,   /* aotc_plan_layer */
    AOTC_SECTION_KERNELS,  /* uint64_t: where a kernel starts in CODE */
    AOTC_SECTION_CODE,     /* position-independent machine code and its constants */
    AOTC_SECTION_CALLS,    /* aotc_plan_call */
    AOTC_SECTION_SLICES,   /* aotc_plan_slice */
    AOTC_SECTION_ROUTINES, /* aotc_routine */
    AOTC_SECTION_WEIGHTS,  /* bytes */
    AOTC_SECTION_MODULES,  /* aotc_plan_module */
    AOTC_SECTION_LAUNCHES, /* aotc_plan_launch: what a CUDA plan has in place of KERNELS */
    AOTC_SECTION_TABLES,   /* aotc_plan_table_record */
    /* Format 1 ends here. */
    AOTC_SECTION_FEATURES,  /* uint32_t: strings, as in format/features.h */
    AOTC_SECTION_SYMBOLS,   /* aotc_plan_symbol */
    AOTC_SECTION_EXTENTS,   /* aotc_plan_extent */
    AOTC_SECTION_GUARDS,    /* aotc_plan_guard */
    AOTC_SECTION_PATCHES,   /* aotc_plan_patch */
    AOTC_SECTION_ARGUMENTS, /* int64_t: the extents that kernels read */
    AOTC_SECTION_AXES,      /* aotc_plan_axis */
    AOTC_SECTION_STATES,    /* aotc_plan_state */
    AOTC_SECTION_NOTES,     /* aotc_plan_note */
    AOTC_SECTION_OUTLINE,   /* aotc_plan_vertex */
    AOTC_SECTION_COUNT
} aotc_section_tag;

enum {
    /* Tags below this are left for features that are yet to come. */
    AOTC_SECTION_TAG_LIMIT = 64
};

typedef struct aotc_plan_section {
    uint16_t tag;
    uint16_t program; /* whose it is, in ascending order. All share the first one's WEIGHTS. */
    uint32_t record_bytes;
    uint64_t offset, bytes;
} aotc_plan_section;

typedef struct aotc_plan_range {
    uint32_t first, count;
} aotc_plan_range;

enum {
    /* The first axis of every input is the batch, and each row of it alone decides its share of
     * every output's first axis, in the same way at any batch size. If the program is open, the
     * batch is its only symbol. */
    AOTC_PROGRAM_INDEPENDENT_ROWS = 1,
    /* Two bits that tell the reader how close results can be: 0 for float32, then TensorFloat-32,
     * float16 and bfloat16. The runtime needs only its steps' flags. */
    AOTC_PROGRAM_PRECISION_SHIFT = 1,
    AOTC_PROGRAM_PRECISION = 3 << AOTC_PROGRAM_PRECISION_SHIFT
};

/* The steps for one set of input shapes on one kind of processor. A plan lists every shape set for
 * the most capable processor, then all again for the next. */
typedef struct aotc_plan_program {
    uint32_t triple, cpu; /* strings */
    uint32_t features;    /* string: those of runtime/host/cpu.h that the code needs, with commas */
    uint32_t compiler;    /* string: the release that wrote it */
    aotc_plan_range inputs, outputs; /* TENSORS */
    aotc_plan_range steps;           /* in an order that is valid on a single stream too */
    uint32_t stream_count, event_count;
    uint32_t shape_set, flags;
    uint64_t arena_bytes;
    uint64_t peak_live_bytes; /* the least that any arena for this order of steps could have */
    uint64_t host_bytes;      /* of AOTC_SPACE_HOST */
} aotc_plan_program;

typedef enum aotc_module_format {
    AOTC_MODULE_CUBIN,
    AOTC_MODULE_PTX /* its last byte is NUL */
} aotc_module_format;

/* A part of a CUDA plan's kernels, for one architecture. Cubins come first, oldest first, and then
 * PTX for the oldest; the parts of each lie together. A plan without kernels has no modules. */
typedef struct aotc_plan_module {
    uint32_t format;
    uint32_t architecture;  /* 80 for sm_80 */
    uint64_t offset, bytes; /* in CODE */
} aotc_plan_module;

/* A CUDA kernel and its one-dimensional grid. Its parameters are the addresses of its step's
 * operands, and then as many as it wants of these. In a library step: the library's result. In a
 * kernel step: the step's `scratch_bytes`, and AOTC_CUDA_TICKETS of uint32 that it finds zero and
 * leaves so. An operand in AOTC_SPACE_ARGUMENTS is no address: its extents come last, by value,
 * after two such pointers. */
typedef struct aotc_plan_launch {
    uint32_t name; /* string */
    uint32_t blocks;
    uint16_t threads;
    uint16_t part;         /* which of an architecture's modules holds the kernel */
    uint32_t shared_bytes; /* beyond those that the kernel declares */
} aotc_plan_launch;

typedef struct aotc_plan_tensor {
    uint32_t name; /* string */
    uint32_t dtype;
    uint32_t rank;
    uint32_t unused;
    int64_t dims[AOTC_MAX_RANK];
} aotc_plan_tensor;

typedef struct aotc_plan_layer {
    uint32_t name, operator_name; /* strings */
} aotc_plan_layer;

/* A weight whose rows may be pushed. Every program lists the same ones. */
typedef struct aotc_plan_table_record {
    uint32_t tensor; /* TENSORS: its name, its type and its whole shape */
    uint32_t key;    /* string: as in the model's parameter file */
    uint32_t rows,
        ids; /* OPERANDS: the weights that hold its first rows, and their ids, ascending */
    uint64_t stored_rows, capacity;
    uint64_t bucket_count; /* 0 for a dense table, which stores every row and has no ids */
} aotc_plan_table_record;

typedef enum aotc_space {
    AOTC_SPACE_ARENA,
    AOTC_SPACE_WEIGHTS,
    AOTC_SPACE_INPUT,
    AOTC_SPACE_OUTPUT,
    /* In a CUDA plan the others are on the device. This holds the operands of routines and the
     * bools of loops and branches, and only copy steps move bytes in and out of it. */
    AOTC_SPACE_HOST,
    /* The mutable tables, as format/table.h lays them out. Steps only read them. */
    AOTC_SPACE_TABLES,
    /* One int64, new in each run, that all draws follow from: see format/random.h. */
    AOTC_SPACE_KEY,
    /* The section of that name. A kernel's last operand may lie there, after its output. */
    AOTC_SPACE_ARGUMENTS
} aotc_space;

enum {
    AOTC_OPERAND_WRITTEN = 1,
    /* Read, and overwritten element by element by the step's output, which has the same bytes. */
    AOTC_OPERAND_IN_PLACE = 2
};

/* The bytes that a step may touch: `run_count` runs of `run_bytes`, `run_stride` apart. */
typedef struct aotc_plan_operand {
    uint32_t space;
    uint32_t port; /* which input or output */
    uint32_t flags;
    uint32_t tensor; /* TENSORS: type and shape, for a routine or a custom step; else none */
    /* Names the contents, for the race checker: what a step reads must have been written under
     * the same number, and under no other since. */
    uint32_t buffer;
    uint32_t unused;
    uint64_t offset;
    uint64_t run_bytes, run_stride, run_count;
} aotc_plan_operand;

typedef enum aotc_step_kind {
    /* Calls `kernel` for each of `count` tasks. In a CUDA plan, makes `count` LAUNCHES from there.
     */
    AOTC_STEP_KERNEL,
    /* Runs `count` SLICES from `detail` on, which are tasks too. Operands: the source, the weights,
     * what the epilogue `kernel` (if any) reads, and the output.
     * A CUDA plan has one slice, with no offsets. Its result goes to the stream's scratch if the
     * step has `scratch_bytes`, and else to the output; then `kernel` (if any) is launched. */
    AOTC_STEP_LIBRARY,
    /* ROUTINES[detail]. Operands: its inputs, then its outputs. */
    AOTC_STEP_ROUTINE,
    /* Operands: source, destination, and optionally an int64 that says which source-sized piece
     * of the destination is meant. In a CUDA plan each is one run, and the int64 is the round
     * number of the innermost loop. */
    AOTC_STEP_COPY,
    /* Fills its operand with zeros. */
    AOTC_STEP_CLEAR,
    /* Runs the next `detail` steps `count` times. Operands: the int64 that receives the round's
     * number, and optionally a bool that ends the loop when it is false before a round. */
    AOTC_STEP_LOOP,
    /* Of the next `detail` steps, runs the first `count` if its operand, a bool, is true, and the
     * others if not. */
    AOTC_STEP_BRANCH,
    /* Calls the registered operator that `label` names. Its `count` attributes are the NUMBERS
     * from `detail` on: two strings each, a name and a value. Operands: its inputs, then its
     * outputs, which are those written. In a CUDA plan all are on the host, or none. */
    AOTC_STEP_CUSTOM
} aotc_step_kind;

enum {
    AOTC_STEP_FLUSH_DENORMALS = 1,
    /* These are for a CUDA plan's library steps. The first three say that the epilogue is
     * relu(product + residual + bias) or part of that, so the library may do it in place of
     * `kernel`. There is then always a bias, and no scratch. */
    AOTC_STEP_BIAS = 2,     /* operand 2: a number for each filter, or each column */
    AOTC_STEP_RESIDUAL = 4, /* operand 3: laid out like the output, and apart from it */
    AOTC_STEP_RELU = 8,
    AOTC_STEP_TF32 = 16, /* float32 factors may be rounded to TensorFloat-32 */
    /* Either gives the type of the factors, the result, the bias and the residual. Sums are
     * float32. */
    AOTC_STEP_FLOAT16 = 32,
    AOTC_STEP_BFLOAT16 = 64,
    AOTC_STEP_WIDE_RESULT = 128,    /* all but the factors of a matrix product are float32 */
    AOTC_STEP_CHANNELS_FIRST = 256, /* in a convolution's source, filters and result */
    /* A CUDA kernel step whose last output is a bool on the host, which is false when a run starts.
     * If it is true when the run has ended, that fails with the string `detail`. */
    AOTC_STEP_GUARD = 512,
    /* A CUDA loop whose kernels get the round's number in place of its address. */
    AOTC_STEP_PASSES_ROUND = 1024,
    /* A copy that is not made, since the steps of its loop are pointed at the data instead; or that
     * loop. The copy of a carried value has as its `detail` the step that gives it its first. */
    AOTC_STEP_RENAMES = 2048,
    AOTC_STEP_ENDS_UNUSED = 4096 /* nothing reads that carried value after the loop */
};

/* The steps inside a loop or branch have its stream, and no events: it waits before them and
 * signals after them. */
typedef struct aotc_plan_step {
    uint32_t kind;
    uint32_t flags;
    uint32_t label;  /* string: what kind of work it is, such as "conv 3x3" */
    uint32_t kernel; /* KERNELS or LAUNCHES, or AOTC_PLAN_NONE */
    uint32_t detail;
    uint32_t stream;
    uint32_t signal; /* an event, or AOTC_PLAN_NONE */
    uint32_t types;  /* string, such as "uint8, int8 -> float32"; 0 where the step does not say */
    aotc_plan_range waits;  /* NUMBERS: events */
    aotc_plan_range layers; /* NUMBERS: LAYERS */
    aotc_plan_range operands;
    uint64_t count;
    uint64_t scratch_bytes; /* that each thread needs for the kernel, or for one slice's result */
    uint64_t flops;         /* an estimate */
} aotc_plan_step;

/* Where element (i0, i1, ...) of a library's weights lies, in elements. Each index is divided by
 * its axis's blocks, the last block first; the remainders address a dense innermost tile, and the
 * quotients go by `strides`. Without blocks it is a plain strided array. */
typedef struct aotc_plan_packing {
    int64_t strides[6];
    uint32_t block_count;
    uint32_t block_axes[3];
    int64_t block_sizes[3];
    int64_t elements; /* padding included, which is zero */
} aotc_plan_packing;

typedef enum aotc_call_kind {
    /* Dense channels-last source and result. Source and result dims: (batch, channels, spatial...).
     * Weight dims: (groups, filters / groups, channels / groups, taps...). */
    AOTC_CALL_CONV,
    /* Dims: (batch, M, K) by `source_strides`, times (batch, K, N), into a dense (batch, M, N). */
    AOTC_CALL_MATMUL
} aotc_call_kind;

/* A convolution or matrix product, by default of float32, described without reference to any
 * library. */
typedef struct aotc_plan_call {
    uint32_t kind;
    uint32_t rank; /* of the source and the result */
    int64_t source_dims[5], weight_dims[6], result_dims[5];
    int64_t source_strides[3];
    int64_t stride[3], dilation[3], pad_before[3], pad_after[3]; /* a dilation of 1 is dense */
    /* Weights in AOTC_SPACE_WEIGHTS are repacked when the library wants another packing. */
    aotc_plan_packing packing;
} aotc_plan_call;

enum {
    AOTC_CALL_WORDS = sizeof(aotc_plan_call) / sizeof(int64_t) - 1 /* from `source_dims` on */
};

/* One single-threaded library call. With an epilogue the result goes to the thread's scratch, and
 * the kernel then runs tasks `first_task` to `end_task` - 1 on it while it is in cache. */
typedef struct aotc_plan_slice {
    uint32_t call;
    /* In a CUDA plan: how many suitable engines to pass over, if the library offers more. */
    uint32_t engine;
    uint64_t source_offset, weights_offset; /* bytes into the step's operands */
    uint64_t output_offset;                 /* likewise, where there is no epilogue */
    uint64_t first_task, end_task;
} aotc_plan_slice;

/* A program with symbols is open. Its records are those for the symbols' typical values. To bind it
 * is to take the values from the inputs, work out EXTENTS in order, test GUARDS, and apply PATCHES
 * to a copy. Then an empty operand moves to offset 0, and a kernel whose output is empty has no
 * tasks. Only on CUDA may it have library steps, which are skipped likewise. */
typedef enum aotc_symbol_source {
    AOTC_SYMBOL_FROM_INPUT, /* the input axes that name it, which must be equal */
    AOTC_SYMBOL_FROM_STATE  /* the rows that caches have to spare, which the runtime chooses */
} aotc_symbol_source;

typedef struct aotc_plan_symbol {
    uint32_t name; /* string */
    uint32_t source;
    int64_t least, most, typical;
} aotc_plan_symbol;

typedef enum aotc_extent_op {
    AOTC_EXTENT_CONSTANT, /* `right` itself */
    AOTC_EXTENT_SYMBOL,   /* SYMBOLS[left] */
    /* The rest take two earlier EXTENTS. */
    AOTC_EXTENT_ADD,
    AOTC_EXTENT_MUL,
    AOTC_EXTENT_DIV, /* rounds down, and gives 0 unless `right` is positive */
    AOTC_EXTENT_MIN,
    AOTC_EXTENT_MAX
} aotc_extent_op;

typedef struct aotc_plan_extent {
    uint32_t op;
    uint32_t left;
    int64_t right;
} aotc_plan_extent;

typedef enum aotc_plan_relation {
    AOTC_RELATION_EQUAL,
    AOTC_RELATION_AT_MOST
} aotc_plan_relation;

/* What a layer asks of the sizes. The first guard to fail is the one that is reported. */
typedef struct aotc_plan_guard {
    uint32_t relation;
    uint32_t left, right; /* EXTENTS */
    uint32_t layer;       /* LAYERS, or AOTC_PLAN_NONE */
    uint32_t rule;        /* string */
} aotc_plan_guard;

typedef enum aotc_patch_field {
    AOTC_PATCH_ARENA_BYTES, /* of PROGRAMS */
    AOTC_PATCH_DIM,         /* of TENSORS */
    AOTC_PATCH_COUNT,       /* of STEPS: a kernel's or a loop's */
    AOTC_PATCH_SCRATCH_BYTES,
    AOTC_PATCH_FLOPS,
    AOTC_PATCH_OFFSET, /* of OPERANDS */
    AOTC_PATCH_RUN_BYTES,
    AOTC_PATCH_RUN_STRIDE,
    AOTC_PATCH_RUN_COUNT,
    AOTC_PATCH_ARGUMENT,   /* one of ARGUMENTS */
    AOTC_PATCH_SPARE_ROWS, /* of STATES */
    AOTC_PATCH_HOST_BYTES, /* of PROGRAMS */
    AOTC_PATCH_BLOCKS,     /* of LAUNCHES */
    AOTC_PATCH_CALL,       /* of CALLS: an int64 from `source_dims` on */
    AOTC_PATCH_FIELD_COUNT
} aotc_patch_field;

/* Says that a field of a record is an extent. */
typedef struct aotc_plan_patch {
    uint16_t field;
    uint16_t axis; /* of a dim, or which int64 of a call, and else 0 */
    uint32_t record;
    uint32_t extent; /* EXTENTS */
} aotc_plan_patch;

/* An axis of an input or output that is not fixed. */
typedef struct aotc_plan_axis {
    uint32_t port; /* the inputs, then the outputs */
    uint32_t axis;
    uint32_t name;   /* string: a symbol's name, or a formula in them */
    uint32_t symbol; /* SYMBOLS, where it is just that one; else AOTC_PLAN_NONE */
    /* OPERANDS, or AOTC_PLAN_NONE. Where an output's size depends on the data, its tensor gives the
     * capacity, and after a run this int64 is the axis's true extent. The elements are dense at the
     * true shape. */
    uint32_t count;
} aotc_plan_axis;

/* An output that the next run takes as an input. A program's states are its last inputs and its
 * last outputs, in order. One with an axis is a cache: its two ports are one block, laid out like
 * the output with `spare_rows` more along that axis, and steps write only the rows that are new. */
typedef struct aotc_plan_state {
    uint32_t axis;   /* or AOTC_PLAN_NONE, and then the rest is zero */
    uint32_t symbol; /* SYMBOLS: that which `spare_rows` is */
    /* OPERANDS, of no step: the input's rows and the spare ones, as pieces of the output. */
    uint32_t kept, spare;
    int64_t spare_rows;
} aotc_plan_state;

typedef enum aotc_note_kind {
    AOTC_NOTE_VERSION, /* the model's, as its owner spells it */
    AOTC_NOTE_DIGEST,  /* of the model's files */
    AOTC_NOTE_LABELS,  /* of an output: a text for each score */
    AOTC_NOTE_PIXELS,  /* of an input: the order of a pixel's bytes, such as "bgr" */
    AOTC_NOTE_KIND_COUNT
} aotc_note_kind;

/* What a plan says of its model. The first program has the notes for all. */
typedef struct aotc_plan_note {
    uint32_t kind;
    uint32_t port;         /* which input or output, or 0 */
    aotc_plan_range texts; /* NUMBERS: strings */
} aotc_plan_note;

/* The model's graph before any pass, for drawing: the inputs, the layers that do not follow from
 * constants alone, and the outputs. */
typedef struct aotc_plan_vertex {
    uint32_t layer;          /* LAYERS, or AOTC_PLAN_NONE for an input or output */
    uint32_t type;           /* string: of its result, such as "float32 (N, 64, ~56, ~56)" */
    aotc_plan_range sources; /* NUMBERS: earlier vertices */
} aotc_plan_vertex;

/* What kernels need of libm, in the order of the table that they are given: double functions of
 * one argument or, from pow on, as C declares them. The list grows only at its end. A plan names
 * those that it calls among its features; one of format 1 may call any up to fmod. */
/* clang-format off */
#define AOTC_KERNEL_MATH(X) \
    X(exp) X(expm1) X(log) X(log1p) X(tanh) X(erf) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
    X(sinh) X(cosh) X(asinh) X(acosh) X(atanh) X(cbrt) X(tgamma) X(lgamma) X(pow) X(fmod) X(atan2)

#define AOTC_MATH_NUMBER(name) AOTC_MATH_##name,
enum { AOTC_KERNEL_MATH(AOTC_MATH_NUMBER) AOTC_MATH_COUNT };
/* clang-format on */

/* Runs tasks `first` to `end` - 1. No result depends on how tasks are dealt out. `operands` holds
 * the address of each of the step's operands; `scratch` is this thread's, aligned to 64. Its first
 * eight bytes are zero unless all of it is as an earlier call in this run of the step left it. */
typedef void aotc_kernel(void *const *operands, void (*const *math)(void), int64_t first,
                         int64_t end, void *scratch);

#endif
