/* Loads a module by building its kernels' source for the host. The source is the comment that ends
 * a plan's PTX, which follows the cubins. */
#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device.h"

#define SOURCE_PREFIX "//| "
#define SOURCE_START SOURCE_PREFIX "/* aotc kernels */"
#define KERNEL_START "extern \"C\" __global__ void __launch_bounds__("

typedef struct module {
    mock_object object;
    mock_kernel *kernels;
    size_t count;
} module;

static CUresult check_architecture(const char *image, int *out_built)
{
    int device = mock_architecture(), built;
    bool fits;
    if (memcmp(image, ELFMAG, SELFMAG) == 0) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        built = (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xFF);
        fits = built / 10 == device / 10 && built <= device;
    } else {
        const char *target = strstr(image, "\n.target sm_");
        if (!target)
            return mock_misuse(CUDA_ERROR_INVALID_IMAGE, "a module is neither a cubin nor PTX");
        built = (int)strtol(strchr(target, '_') + 1, NULL, 10);
        fits = built <= device;
    }
    if (!fits)
        return mock_misuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_%d code on sm_%d", built, device);
    char line[64];
    snprintf(line, sizeof line, "- loads %s for sm_%d", *image == *ELFMAG ? "a cubin" : "PTX",
             built);
    mock_trace(line);
    *out_built = built;
    return CUDA_SUCCESS;
}

static void read_signature(const char *line, mock_kernel *kernel)
{
    char *name;
    kernel->max_threads = (unsigned)strtoul(line + strlen(KERNEL_START), &name, 10);
    name = strchr(name, ')') + strlen(") ");
    snprintf(kernel->name, sizeof kernel->name, "%.*s", (int)strcspn(name, "("), name);
    kernel->parameter_count = 1;
    for (const char *c = name; *c != ')'; c++) {
        if (*c == '*' && kernel->parameter_count <= MOCK_MAX_PARAMETERS)
            kernel->is_pointer[kernel->parameter_count - 1] = true;
        kernel->parameter_count += *c == ',';
    }
}

/* What a kernel calls in a header's namespace may have barriers too. */
static bool may_cooperate(const char *line, size_t length)
{
    return memmem(line, length, "_sync", 5) || memmem(line, length, "::", 2);
}

/* Writes the source, and for each kernel an entry that takes its parameters as an array. */
static void translate(const char *comment, module *loaded, FILE *out)
{
    for (const char *at = comment; (at = strstr(at, KERNEL_START)); at++)
        loaded->count++;
    loaded->kernels = mock_zeroed(loaded->count * sizeof *loaded->kernels);
    size_t seen = 0;
    bool in_kernel = false;
    for (const char *line = comment; strncmp(line, SOURCE_PREFIX, 3) == 0;) {
        line += 3 + (line[3] == ' ');
        size_t length = strcspn(line, "\n");
        bool starts_kernel = strncmp(line, KERNEL_START, strlen(KERNEL_START)) == 0;
        if (starts_kernel)
            read_signature(line, &loaded->kernels[seen++]);
        in_kernel = starts_kernel || (in_kernel && *line != '}');
        if (seen && in_kernel && may_cooperate(line, length))
            loaded->kernels[seen - 1].cooperates = true;
        fprintf(out, "%.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    for (const mock_kernel *kernel = loaded->kernels; kernel < loaded->kernels + seen; kernel++) {
        fprintf(out, "extern \"C\" __attribute__((no_sanitize(\"thread\", \"alignment\")))\n");
        fprintf(out, "void run_%s(void **p) { %s(", kernel->name, kernel->name);
        for (unsigned i = 0; i < kernel->parameter_count; i++)
            fprintf(out, "%s%sp[%u]", i ? ", " : "", kernel->is_pointer[i] ? "" : "(long long)", i);
        fprintf(out, "); }\n");
    }
}

static void compile(char *source, char *library)
{
    /* clang-format off */
    char *command[] = {
        MOCK_CXX, "-std=c++17", "-O1", "-w", "-pipe", "-fpermissive", "-fno-exceptions",
        "-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno", "-fPIC", "-fno-plt",
        "-fsanitize=thread,alignment", "--param=tsan-instrument-func-entry-exit=0",
        source, "-shared", "-nostdlib", "-Wl,-Bsymbolic",
        MOCK_DEVICE_LIBRARY, "-lm", "-lgcc", "-o", library, NULL};
    /* clang-format on */
    pid_t child;
    int status;
    if (posix_spawn(&child, MOCK_CXX, NULL, NULL, command, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        mock_fault("%s cannot build %s", MOCK_CXX, source);
}

static void *build(const char *text)
{
    uint64_t hash = 0xCBF29CE484222325; /* FNV-1a */
    for (const char *c = text; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001B3;
    char library[PATH_MAX], source[PATH_MAX], draft[PATH_MAX];
    snprintf(library, sizeof library, MOCK_CACHE "/%016" PRIx64 ".so", hash);
    if (access(library, R_OK) != 0) {
        snprintf(source, sizeof source, MOCK_CACHE "/draft-%d.cpp", (int)getpid());
        snprintf(draft, sizeof draft, MOCK_CACHE "/draft-%d.so", (int)getpid());
        mkdir(MOCK_CACHE, 0777);
        FILE *file = fopen(source, "we");
        if (!file || fputs(text, file) < 0 || fclose(file) != 0)
            mock_fault("cannot write %s", source);
        compile(source, draft);
        rename(draft, library);
        remove(source);
    }
    void *opened = dlopen(library, RTLD_NOW);
    if (!opened)
        mock_fault("%s", dlerror());
    return opened;
}

/* The source is that of all parts, and a module has only its own kernels. */
static bool holds_kernel(const char *image, const char *name)
{
    char pattern[sizeof((mock_kernel *)NULL)->name + sizeof ".entry ("];
    if (memcmp(image, ELFMAG, SELFMAG) != 0) {
        snprintf(pattern, sizeof pattern, ".entry %s(", name);
        return strstr(image, pattern);
    }
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    snprintf(pattern, sizeof pattern, ".text.%s", name);
    return memmem(image, header.e_shoff, pattern, strlen(pattern) + 1);
}

CUresult mock_load_module(const void *image, CUmodule *out)
{
    int built = 0;
    CUresult result = check_architecture(image, &built);
    if (result != CUDA_SUCCESS)
        return result;
    const char *comment = image;
    while (*comment != '/' || strncmp(comment, SOURCE_START, strlen(SOURCE_START)) != 0)
        comment++;
    module *loaded = mock_create("module", sizeof *loaded);
    char *text;
    size_t length;
    FILE *source = open_memstream(&text, &length);
    fprintf(source, "#define SINCE_AMPERE %d\n#include \"%s\"\n", built >= 80, MOCK_PRELUDE);
    translate(comment, loaded, source);
    fclose(source);
    void *library = build(text);
    bool awaits = strstr(text, "await_earlier_kernels");
    free(text);
    char **bounds = dlsym(library, "mock_shared_bounds");
    for (mock_kernel *kernel = loaded->kernels; kernel < loaded->kernels + loaded->count;
         kernel++) {
        char entry[sizeof kernel->name + 4];
        snprintf(entry, sizeof entry, "run_%s", kernel->name);
        *(void **)&kernel->run = holds_kernel(image, kernel->name) ? dlsym(library, entry) : NULL;
        kernel->awaits = awaits;
        kernel->may_start_early = awaits && built >= 90;
        kernel->module = (CUmodule)loaded;
        kernel->shared = bounds[0];
        kernel->shared_bytes = (size_t)(bounds[1] - bounds[0]);
    }
    *out = (CUmodule)loaded;
    return CUDA_SUCCESS;
}

CUresult mock_find_kernel(CUmodule handle, const char *name, CUfunction *out)
{
    module *loaded = mock_living(handle, "module");
    for (size_t i = 0; i < loaded->count; i++) {
        if (loaded->kernels[i].run && strcmp(loaded->kernels[i].name, name) == 0) {
            *out = (CUfunction)&loaded->kernels[i];
            return CUDA_SUCCESS;
        }
    }
    return mock_misuse(CUDA_ERROR_NOT_FOUND, "the module has no kernel %s", name);
}
