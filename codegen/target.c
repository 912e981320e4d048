#include "codegen/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/cpu.h"

#define V2_FEATURES "cx16,sahf,popcnt,sse3,ssse3,sse4.1,sse4.2"
#define V3_FEATURES V2_FEATURES ",avx,avx2,fma,f16c,bmi,bmi2,lzcnt,movbe"
#define V4_FEATURES V3_FEATURES ",avx512f,avx512bw,avx512cd,avx512dq,avx512vl"

/* Kernels gain nothing from the extensions between these levels, and a plan that leaves them out
 * runs on more machines. */
static const struct level {
    const char *name, *features;
    int lanes, registers;
    int64_t l2_kilobytes;
    const char *processors;
} levels[] = {
    {"x86-64-v2", V2_FEATURES, 4, 16, 256, "nehalem westmere silvermont goldmont tremont"},
    {"sandybridge", V2_FEATURES ",avx", 8, 16, 256, "ivybridge btver2 bdver1 bdver2 bdver3"},
    {"x86-64-v3", V3_FEATURES, 8, 16, 512,
     "haswell broadwell skylake alderlake raptorlake meteorlake sierraforest znver1 znver2 znver3"},
    {"x86-64-v4", V4_FEATURES, 16, 32, 1024,
     "skylake-avx512 cascadelake cooperlake icelake-client icelake-server tigerlake rocketlake "
     "sapphirerapids emeraldrapids graniterapids znver4 znver5"},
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

static void adopt(aotc_target *target, const struct level *level, const char *name)
{
    *target = (aotc_target){.level = level->name,
                            .features = level->features,
                            .has_fma = strstr(level->features, "fma") != NULL,
                            .lanes = level->lanes,
                            .registers = level->registers,
                            .l2_bytes = level->l2_kilobytes * 1024};
    snprintf(target->name, sizeof target->name, "%s", name);
}

static aotc_status resolve_host(aotc_target *target, aotc_diag *diag)
{
    size_t level = AOTC_COUNT(levels) - 1;
    while (level > 0 && aotc_cpu_check(AOTC_TRIPLE, levels[level].features, NULL) != AOTC_OK)
        level--;
    AOTC_TRY(aotc_cpu_check(AOTC_TRIPLE, levels[level].features, diag));
    char *host = LLVMGetHostCPUName();
    adopt(target, &levels[level],
          lists(levels[level].processors, host) ? host : levels[level].name);
    LLVMDisposeMessage(host);
    target->is_host = true;
#ifdef _SC_LEVEL2_CACHE_SIZE
    long l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (l2_bytes >= 256L * 1024 && l2_bytes <= 2048L * 1024)
        target->l2_bytes = l2_bytes;
#endif
    return AOTC_OK;
}

static aotc_status resolve_named(const char *cpu, aotc_target *target, aotc_diag *diag)
{
    for (size_t i = 0; i < AOTC_COUNT(levels); i++) {
        if (strcmp(cpu, levels[i].name) == 0 || lists(levels[i].processors, cpu)) {
            adopt(target, &levels[i], cpu);
            return AOTC_OK;
        }
    }
    aotc_diag_set(diag, "there is no processor '%s'; choose from: native", cpu);
    for (size_t i = 0; i < AOTC_COUNT(levels); i++)
        aotc_diag_append(diag, " %s %s", levels[i].name, levels[i].processors);
    return AOTC_ERR_ARGUMENT;
}

aotc_status aotc_target_resolve(const char *cpu, int lanes, aotc_target *out_target,
                                aotc_diag *diag)
{
    bool native = !cpu || strcmp(cpu, "native") == 0;
    AOTC_TRY(native ? resolve_host(out_target, diag) : resolve_named(cpu, out_target, diag));
    if (lanes == 0)
        return AOTC_OK;
    if (lanes != 4 && lanes != 8 && lanes != 16)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "vectors have 4, 8 or 16 lanes, not %d", lanes);
    /* The kernels of a processor with such vectors; LLVM splits them to fit this one. */
    out_target->lanes = lanes;
    out_target->registers = lanes == 16 ? 32 : 16;
    return AOTC_OK;
}
