#include "target/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/host/cpu.h"

#define V2_FEATURES "cx16,sahf,popcnt,sse3,ssse3,sse4.1,sse4.2"
#define V3_FEATURES V2_FEATURES ",avx,avx2,fma,f16c,bmi,bmi2,lzcnt,movbe"
#define V4_FEATURES V3_FEATURES ",avx512f,avx512bw,avx512cd,avx512dq,avx512vl"

#define X86_BFLOAT16 "avx512bf16"
#define ARM_BFLOAT16 "bf16"
/* For a processor that has no row: its pairs are taken to be as fast as float32. */
#define UNKNOWN_BFLOAT16_SLOTS 2

typedef struct level {
    const char *name, *features;
    int lanes, integer_lanes, registers;
    const char *dot_product; /* the extension for bytes that goes with it, or "" */
} level;

/* Kernels gain nothing from the extensions between these levels, and a plan that leaves them out
 * runs on more machines. */
static const level x86_levels[] = {
    {"x86-64-v2", V2_FEATURES, 4, 4, 16, ""},
    {"sandybridge", V2_FEATURES ",avx", 8, 4, 16, ""},
    {"x86-64-v3", V3_FEATURES, 8, 8, 16, "avxvnni"},
    {"x86-64-v4", V4_FEATURES, 16, 16, 32, "avx512vnni"},
};

static const level arm_levels[] = {{"generic", "neon", 4, 4, 32, "dotprod"}};

typedef struct architecture {
    const char *name, *triple;
    const level *levels;
    size_t level_count;
} architecture;

static const architecture architectures[] = {
    {"x86_64", AOTC_X86_64_TRIPLE, x86_levels, AOTC_COUNT(x86_levels)},
    {"aarch64", AOTC_AARCH64_TRIPLE, arm_levels, AOTC_COUNT(arm_levels)},
};

static bool lists(const char *words, const char *word)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

/* Kernels call nothing by name, so they are the same for every C library. */
static aotc_status find_architecture(const char *triple, const architecture **out, aotc_diag *diag)
{
    const char *systems = "-linux -linux-gnu -linux-musl -unknown-linux-gnu -unknown-linux-musl "
                          "-pc-linux-gnu -alpine-linux-musl";
    for (size_t i = 0; i < AOTC_COUNT(architectures); i++) {
        *out = &architectures[i];
        size_t length = strlen((*out)->name);
        if (strncmp(triple, (*out)->name, length) == 0 && lists(systems, triple + length))
            return AOTC_OK;
    }
    return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                     "there is no triple '%s'; choose x86_64-linux-gnu or aarch64-linux-gnu",
                     triple);
}

static const aotc_core *core_of(const level *l, const char *name)
{
    for (const aotc_core *core = aotc_cores; core->names; core++) {
        if (strcmp(core->level, l->name) == 0 && lists(core->names, name))
            return core;
    }
    return NULL;
}

static void adopt(aotc_target *target, const architecture *a, const level *l, const char *name)
{
    bool is_aarch64 = a->levels == arm_levels;
    *target = (aotc_target){.triple = a->triple,
                            .level = l->name,
                            .features = l->features,
                            .is_aarch64 = is_aarch64,
                            .has_fma = is_aarch64 || strstr(l->features, "fma"),
                            .converts_float16 = is_aarch64 || strstr(l->features, "f16c"),
                            .multiplies_by_lane = is_aarch64,
                            .integer_lanes = l->integer_lanes,
                            .lanes = l->lanes,
                            .registers = l->registers,
                            .rank = (int)(l - a->levels),
                            .core = *core_of(l, name)};
    snprintf(target->name, sizeof target->name, "%s", name);
}

static aotc_status resolve_host(const architecture *a, aotc_target *target, aotc_diag *diag)
{
    const level *l = &a->levels[a->level_count - 1];
    while (l > a->levels && aotc_cpu_check(a->triple, l->features, NULL) != AOTC_OK)
        l--;
    AOTC_TRY(aotc_cpu_check(a->triple, l->features, diag));
    char *host = LLVMGetHostCPUName();
    adopt(target, a, l, core_of(l, host) ? host : l->name);
    LLVMDisposeMessage(host);
    target->is_host = true;
    target->core.dot_product = aotc_cpu_has(l->dot_product) ? l->dot_product : NULL;
    if (!aotc_cpu_has(target->is_aarch64 ? ARM_BFLOAT16 : X86_BFLOAT16))
        target->core.bfloat16_slots = 0;
    else if (target->core.bfloat16_slots == 0)
        target->core.bfloat16_slots = UNKNOWN_BFLOAT16_SLOTS;
#ifdef _SC_LEVEL2_CACHE_SIZE
    long l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (l2_bytes >= 256L * 1024 && l2_bytes <= 2048L * 1024)
        target->core.l2_bytes = l2_bytes;
#endif
    return AOTC_OK;
}

static const level *level_of(const architecture *a, const char *cpu)
{
    for (const level *l = a->levels; l < a->levels + a->level_count; l++) {
        if (core_of(l, cpu))
            return l;
    }
    return NULL;
}

static aotc_status resolve_named(const architecture *a, const char *cpu, aotc_target *target,
                                 aotc_diag *diag)
{
    bool is_ours = strcmp(a->triple, AOTC_TRIPLE) == 0;
    if (!cpu)
        cpu = is_ours ? "native" : a->levels[0].name;
    if (is_ours && strcmp(cpu, "native") == 0)
        return resolve_host(a, target, diag);
    if (level_of(a, cpu)) {
        adopt(target, a, level_of(a, cpu), cpu);
        return AOTC_OK;
    }
    aotc_diag_set(diag, "there is no processor '%s' for %s; choose from:%s", cpu, a->name,
                  is_ours ? " native" : "");
    for (const aotc_core *core = aotc_cores; core->names; core++) {
        if (level_of(a, core->level))
            aotc_diag_append(diag, " %s", core->names);
    }
    for (size_t i = 0; i < AOTC_COUNT(architectures); i++) {
        if (level_of(&architectures[i], cpu))
            aotc_diag_append(diag, "; or say --triple %s-linux-gnu", architectures[i].name);
    }
    return AOTC_ERR_ARGUMENT;
}

/* The kernels of a processor with such vectors; LLVM splits them to fit this one. */
static aotc_status imitate_vectors(const aotc_target_request *request, aotc_target *target,
                                   aotc_diag *diag)
{
    int lanes = request->lanes;
    if (lanes != 4 && lanes != 8 && lanes != 16)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "vectors have 4, 8 or 16 lanes, not %d", lanes);
    target->lanes = lanes;
    target->registers = lanes == 16 ? 32 : 16;
    target->core.dot_product = NULL;
    target->core.bfloat16_slots = lanes == 16;
    if (request->wants_bfloat16 && lanes == 16)
        target->precision = AOTC_PRECISION_BFLOAT16;
    return AOTC_OK;
}

aotc_status aotc_target_resolve(const aotc_target_request *request, aotc_target *out_target,
                                aotc_diag *diag)
{
    const architecture *a;
    AOTC_TRY(find_architecture(request->triple ? request->triple : AOTC_TRIPLE, &a, diag));
    AOTC_TRY(resolve_named(a, request->cpu, out_target, diag));
    bool is_aarch64 = out_target->is_aarch64;
    out_target->standalone = request->standalone || is_aarch64;
    if (request->lanes != 0 && request->lanes != out_target->lanes)
        return imitate_vectors(request, out_target, diag);
    if (request->wants_bfloat16 && out_target->core.bfloat16_slots > 0) {
        out_target->precision = AOTC_PRECISION_BFLOAT16;
        out_target->bfloat16_feature = is_aarch64 ? ARM_BFLOAT16 : X86_BFLOAT16;
        out_target->features = is_aarch64 ? "neon," ARM_BFLOAT16 : V4_FEATURES "," X86_BFLOAT16;
    }
    return AOTC_OK;
}

/* It borrows a processor's figures: only the order of its estimates counts, for streams. */
aotc_target aotc_gpu_target(void)
{
    const level *l = level_of(&architectures[0], "x86-64-v3");
    return (aotc_target){.is_gpu = true, .lanes = l->lanes, .core = *core_of(l, l->name)};
}
