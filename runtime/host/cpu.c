#include "runtime/host/cpu.h"

#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)

#include <cpuid.h>
#include <xmmintrin.h>

#define HOST_ARCHITECTURE "x86_64"

/* The answers of cpuid that hold features, named by leaf and register. */
typedef enum cpuid_word {
    LEAF1_ECX,
    LEAF1_EDX,
    LEAF7_EBX,
    LEAF7_ECX,
    LEAF7_EDX,
    LEAF7_1_EAX,
    LEAF7_1_EDX,
    EXTENDED_ECX,
    EXTENDED_EDX,
    CPUID_WORD_COUNT
} cpuid_word;

enum {
    OSXSAVE_BIT = 27,
    /* The registers that the system must save, as bits of XCR0. */
    SAVES_YMM = 0x06,
    SAVES_ZMM = 0xE6,
    MXCSR_DEFAULT = 0x1F80,
    MXCSR_FLUSH = 0x8040
};

static const struct {
    char name[16];
    uint8_t word, bit, saved;
} cpu_features[] = {
    {"64bit", EXTENDED_EDX, 29},
    {"x87", LEAF1_EDX, 0},
    {"cx8", LEAF1_EDX, 8},
    {"cmov", LEAF1_EDX, 15},
    {"mmx", LEAF1_EDX, 23},
    {"fxsr", LEAF1_EDX, 24},
    {"sse", LEAF1_EDX, 25},
    {"sse2", LEAF1_EDX, 26},
    {"sse3", LEAF1_ECX, 0},
    {"ssse3", LEAF1_ECX, 9},
    {"cx16", LEAF1_ECX, 13},
    {"sse4.1", LEAF1_ECX, 19},
    {"sse4.2", LEAF1_ECX, 20},
    {"crc32", LEAF1_ECX, 20},
    {"movbe", LEAF1_ECX, 22},
    {"popcnt", LEAF1_ECX, 23},
    {"sahf", EXTENDED_ECX, 0},
    {"lzcnt", EXTENDED_ECX, 5},
    {"sse4a", EXTENDED_ECX, 6},
    {"prfchw", EXTENDED_ECX, 8},
    {"tbm", EXTENDED_ECX, 21},
    {"bmi", LEAF7_EBX, 3},
    {"bmi2", LEAF7_EBX, 8},
    {"adx", LEAF7_EBX, 19},
    {"gfni", LEAF7_ECX, 8},
    {"avx", LEAF1_ECX, 28, SAVES_YMM},
    {"fma", LEAF1_ECX, 12, SAVES_YMM},
    {"f16c", LEAF1_ECX, 29, SAVES_YMM},
    {"xop", EXTENDED_ECX, 11, SAVES_YMM},
    {"fma4", EXTENDED_ECX, 16, SAVES_YMM},
    {"avx2", LEAF7_EBX, 5, SAVES_YMM},
    {"avxvnni", LEAF7_1_EAX, 4, SAVES_YMM},
    {"avxifma", LEAF7_1_EAX, 23, SAVES_YMM},
    {"avxvnniint8", LEAF7_1_EDX, 4, SAVES_YMM},
    {"avxneconvert", LEAF7_1_EDX, 5, SAVES_YMM},
    {"avxvnniint16", LEAF7_1_EDX, 10, SAVES_YMM},
    {"avx512f", LEAF7_EBX, 16, SAVES_ZMM},
    {"evex512", LEAF7_EBX, 16, SAVES_ZMM},
    {"avx512dq", LEAF7_EBX, 17, SAVES_ZMM},
    {"avx512ifma", LEAF7_EBX, 21, SAVES_ZMM},
    {"avx512cd", LEAF7_EBX, 28, SAVES_ZMM},
    {"avx512bw", LEAF7_EBX, 30, SAVES_ZMM},
    {"avx512vl", LEAF7_EBX, 31, SAVES_ZMM},
    {"avx512vbmi", LEAF7_ECX, 1, SAVES_ZMM},
    {"avx512vbmi2", LEAF7_ECX, 6, SAVES_ZMM},
    {"avx512vnni", LEAF7_ECX, 11, SAVES_ZMM},
    {"avx512bitalg", LEAF7_ECX, 12, SAVES_ZMM},
    {"avx512vpopcntdq", LEAF7_ECX, 14, SAVES_ZMM},
    {"avx512fp16", LEAF7_EDX, 23, SAVES_ZMM},
    {"avx512bf16", LEAF7_1_EAX, 5, SAVES_ZMM},
};

typedef struct host_cpu {
    unsigned words[CPUID_WORD_COUNT];
    unsigned saved;
} host_cpu;

/* A leaf that the processor lacks leaves its words zero. */
static host_cpu ask_host(void)
{
    host_cpu host = {0};
    unsigned *words = host.words, subleaves = 0, other;
    __get_cpuid(1, &other, &other, &words[LEAF1_ECX], &words[LEAF1_EDX]);
    __get_cpuid_count(7, 0, &subleaves, &words[LEAF7_EBX], &words[LEAF7_ECX], &words[LEAF7_EDX]);
    if (subleaves >= 1)
        __get_cpuid_count(7, 1, &words[LEAF7_1_EAX], &other, &other, &words[LEAF7_1_EDX]);
    __get_cpuid(0x80000001, &other, &other, &words[EXTENDED_ECX], &words[EXTENDED_EDX]);
    if (words[LEAF1_ECX] >> OSXSAVE_BIT & 1)
        __asm__ volatile("xgetbv" : "=a"(host.saved), "=d"(other) : "c"(0));
    return host;
}

static bool host_has(const host_cpu *host, const char *name, size_t length)
{
    for (size_t i = 0; i < AOTC_COUNT(cpu_features); i++) {
        if (strlen(cpu_features[i].name) != length ||
            memcmp(cpu_features[i].name, name, length) != 0)
            continue;
        return (host->words[cpu_features[i].word] >> cpu_features[i].bit & 1) &&
               (host->saved & cpu_features[i].saved) == cpu_features[i].saved;
    }
    return false;
}

void aotc_cpu_set_float_mode(bool flush)
{
    _mm_setcsr(flush ? MXCSR_DEFAULT | MXCSR_FLUSH : MXCSR_DEFAULT);
}

#elif defined(__aarch64__) && defined(__AARCH64EL__)

#include <sys/auxv.h>

#define HOST_ARCHITECTURE "aarch64"

enum {
    NEON_CAPABILITY = 1 << 1,
    DOT_PRODUCT_CAPABILITY = 1 << 20,
    BFLOAT16_CAPABILITY = 1 << 14, /* in the second word */
    FPCR_FLUSH = 1 << 24
};

typedef struct host_cpu {
    unsigned long capabilities[2];
} host_cpu;

static host_cpu ask_host(void)
{
    return (host_cpu){{getauxval(AT_HWCAP), getauxval(AT_HWCAP2)}};
}

static bool host_has(const host_cpu *host, const char *name, size_t length)
{
    static const struct {
        char name[8];
        unsigned word, mask;
    } features[] = {{"neon", 0, NEON_CAPABILITY},
                    {"dotprod", 0, DOT_PRODUCT_CAPABILITY},
                    {"bf16", 1, BFLOAT16_CAPABILITY}};
    for (size_t i = 0; i < AOTC_COUNT(features); i++) {
        if (strlen(features[i].name) == length && memcmp(features[i].name, name, length) == 0)
            return host->capabilities[features[i].word] & features[i].mask;
    }
    return false;
}

void aotc_cpu_set_float_mode(bool flush)
{
    uint64_t mode = flush ? FPCR_FLUSH : 0;
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
#error "aotc's runtime is for x86-64 and little-endian AArch64"
#endif

bool aotc_cpu_has(const char *feature)
{
    host_cpu host = ask_host();
    return host_has(&host, feature, strlen(feature));
}

aotc_status aotc_cpu_check(const char *triple, const char *features, aotc_diag *diag)
{
    if (strncmp(triple, HOST_ARCHITECTURE "-", strlen(HOST_ARCHITECTURE "-")) != 0)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "the code is for %s, and this is " HOST_ARCHITECTURE, triple);
    host_cpu host = ask_host();
    size_t missing = 0;
    for (const char *name = features; *name;) {
        size_t length = strcspn(name, ",");
        if (length > 0 && !host_has(&host, name, length)) {
            if (missing++ == 0)
                aotc_diag_set(diag, "this processor lacks %.*s", (int)length, name);
            else
                aotc_diag_append(diag, ", %.*s", (int)length, name);
        }
        name += length + (name[length] == ',');
    }
    return missing > 0 ? AOTC_ERR_UNSUPPORTED : AOTC_OK;
}
