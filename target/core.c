/* Units and cache sizes are the makers' figures. Rates are sustained ones: those of Zen 4 and 5 are
 * measured with aotc's kernels, and the others are estimates. A level's own name stands for the
 * processors that are not listed. The costs of bfloat16 are from LLVM's scheduling models, but for
 * Zen's, which are from published timings. */
#include "target/core.h"

#define KIB(count) ((int64_t)(count) << 10)
#define MIB(count) ((int64_t)(count) << 20)

/* clang-format off */
const aotc_core aotc_cores[] = {
    /* names, level,
     * FMA, vector and load units, three caches, their rates and memory's, dot product, bfloat16 */
    {"x86-64-v2 nehalem westmere silvermont goldmont tremont", "x86-64-v2",
     1, 2, 1, KIB(32), KIB(256),  MIB(4),  16, 8,  3},
    {"sandybridge ivybridge btver2 bdver1 bdver2 bdver3", "sandybridge",
     1, 2, 1, KIB(32), KIB(256),  MIB(6),  16, 10, 4},
    {"x86-64-v3", "x86-64-v3",
     2, 3, 2, KIB(32), KIB(512),  MIB(12), 24, 16, 6},
    {"haswell broadwell skylake", "x86-64-v3",
     2, 3, 2, KIB(32), KIB(256),  MIB(6),  24, 12, 5},
    {"alderlake raptorlake meteorlake", "x86-64-v3",
     2, 3, 3, KIB(48), KIB(1280), MIB(12), 40, 14, 6, "avxvnni"},
    {"sierraforest", "x86-64-v3",
     1, 1.5, 1, KIB(32), KIB(1024), MIB(12), 16, 6,  3, "avxvnni"},
    {"znver1", "x86-64-v3",
     1, 2, 1, KIB(32), KIB(512),  MIB(6),  20, 16, 5},
    {"znver2 znver3", "x86-64-v3",
     2, 4, 2, KIB(32), KIB(512),  MIB(12), 28, 18, 7},
    {"x86-64-v4 skylake-avx512", "x86-64-v4",
     2, 2, 2, KIB(32), KIB(1024), MIB(12), 20, 7,  4},
    {"cascadelake", "x86-64-v4",
     2, 2, 2, KIB(32), KIB(1024), MIB(12), 20, 7,  4, "avx512vnni"},
    {"cooperlake", "x86-64-v4",
     2, 2, 2, KIB(32), KIB(1024), MIB(12), 20, 7,  4, "avx512vnni", 1},
    {"icelake-client tigerlake rocketlake", "x86-64-v4",
     1, 2, 2, KIB(48), KIB(512),  MIB(6),  32, 12, 5, "avx512vnni"},
    {"icelake-server", "x86-64-v4",
     2, 2, 2, KIB(48), KIB(1280), MIB(12), 24, 8,  4, "avx512vnni"},
    {"sapphirerapids emeraldrapids graniterapids", "x86-64-v4",
     2, 2, 2, KIB(48), KIB(2048), MIB(12), 28, 8,  4, "avx512vnni", 4},
    {"znver4", "x86-64-v4",
     1, 2, 1, KIB(32), KIB(1024), MIB(12), 28, 18, 7, "avx512vnni", 1},
    {"znver5", "x86-64-v4",
     2, 4, 2, KIB(48), KIB(1024), MIB(12), 48, 24, 10, "avx512vnni", 1},
    {"generic", "generic",
     2, 2, 2, KIB(64), KIB(512),  MIB(4),  20, 10, 5},
    {"cortex-a75 cortex-a76 cortex-a77 cortex-a78 neoverse-n1 ampere1", "generic",
     2, 2, 2, KIB(64), KIB(512),  MIB(4),  20, 10, 5, "dotprod"},
    {"neoverse-n2", "generic",
     2, 2, 2, KIB(64), KIB(512),  MIB(4),  20, 10, 5, "dotprod", 1},
    {"cortex-a53 cortex-a55 cortex-a57 cortex-a72 cortex-a73", "generic",
     1, 1, 1, KIB(32), KIB(512),  MIB(1),  8,  4,  2},
    {"cortex-x1", "generic",
     4, 4, 3, KIB(64), KIB(1024), MIB(12), 32, 12, 8, "dotprod"},
    {"neoverse-v1 neoverse-v2", "generic",
     4, 4, 3, KIB(64), KIB(1024), MIB(12), 32, 12, 8, "dotprod", 1},
    {"apple-m1 apple-m2 apple-m3", "generic",
     4, 4, 3, KIB(128), KIB(2048), MIB(8), 24, 18, 16, "dotprod"},
    {0},
};
/* clang-format on */
