/* Runs a grid, one block at a time, and checks each access. Threads that cooperate are fibers,
 * each of which runs until it reaches a barrier or a shuffle. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "../host/half.h"
#include "device.h"
#include "hooks.h"

enum {
    WARP = 32,
    MAX_THREADS = 1024,
    STACK_BYTES = 1 << 16,
    SEVERAL = MAX_THREADS
};

typedef enum stop_kind {
    AT_END,
    AT_BARRIER,
    AT_SHUFFLE
} stop_kind;

typedef struct fiber {
    void *jump[5];
    char *stack;
    stop_kind stop;
    int line;
    unsigned partner;
    unsigned long long offered, received;
} fiber;

/* Who last used a byte of shared memory. A phase lasts from one barrier to the next. */
typedef struct shared_use {
    uint32_t read_phase, write_phase;
    unsigned reader, writer;
} shared_use;

static struct {
    const mock_kernel *kernel;
    void **parameters;
    unsigned block, thread, threads;
    const char *stack_top;
    uint32_t phase, block_phase, grid_phase; /* the present one, and the first of each */
    shared_use *uses;
    void *scheduler[5];
    fiber fibers[MAX_THREADS];
} grid;

static void touch_shared(size_t offset, size_t bytes, mock_access access)
{
    for (shared_use *use = grid.uses + offset; use < grid.uses + offset + bytes; use++) {
        bool was_read = use->read_phase == grid.phase;
        if ((use->write_phase == grid.phase && use->writer != grid.thread) ||
            (access == MOCK_WRITE && was_read && use->reader != grid.thread))
            mock_fault("race: no barrier orders two threads of %s that share memory",
                       grid.kernel->name);
        if (access == MOCK_WRITE) {
            use->write_phase = grid.phase;
            use->writer = grid.thread;
        } else if (use->write_phase < grid.block_phase) {
            mock_fault("race: %s reads shared memory that is not written yet", grid.kernel->name);
        } else {
            use->reader = was_read && use->reader != grid.thread ? SEVERAL : grid.thread;
            use->read_phase = grid.phase;
        }
    }
}

/* A read that comes before another thread's write shows when the grid runs the other way. */
static void touch_global(const char *address, size_t bytes, mock_access access)
{
    mock_writer *writers = mock_writers(address);
    for (size_t i = 0; writers && i < bytes / MOCK_WORD; i++) {
        mock_writer last = writers[i];
        bool in_other_block = last.phase > grid.grid_phase && last.phase < grid.block_phase;
        if (in_other_block || (last.phase == grid.phase && last.thread != grid.thread))
            mock_fault("race: a thread of %s touches what another one writes", grid.kernel->name);
        if (access == MOCK_WRITE)
            writers[i] = (mock_writer){grid.thread, grid.phase};
    }
}

static void touch(const char *address, size_t bytes, mock_access access)
{
    if (mock_touch_contents(address, bytes, access)) {
        touch_global(address, bytes, access);
        return;
    }
    uintptr_t at = (uintptr_t)address, offset = at - (uintptr_t)grid.kernel->shared;
    if (at > (uintptr_t)__builtin_frame_address(0) && at < (uintptr_t)grid.stack_top)
        return;
    Dl_info constants;
    if (offset < grid.kernel->shared_bytes && bytes <= grid.kernel->shared_bytes - offset)
        touch_shared(offset, bytes, access);
    else if (access == MOCK_WRITE || !dladdr(address, &constants))
        mock_fault("out of bounds: %s touches memory that is not the device's", grid.kernel->name);
}

#define DEFINE_HOOKS(bytes)                                                                        \
    void mock_read##bytes(const char *address)                                                     \
    {                                                                                              \
        touch(address, bytes, MOCK_READ);                                                          \
    }                                                                                              \
    void mock_write##bytes(const char *address)                                                    \
    {                                                                                              \
        touch(address, bytes, MOCK_WRITE);                                                         \
    }
MOCK_ACCESS_SIZES(DEFINE_HOOKS)

void mock_read_range(const char *address, size_t bytes)
{
    touch(address, bytes, MOCK_READ);
}

void mock_write_range(const char *address, size_t bytes)
{
    touch(address, bytes, MOCK_WRITE);
}

void mock_start_module(void)
{
}

void mock_misaligned(void)
{
    mock_fault("misaligned access in %s", grid.kernel->name);
}

unsigned mock_thread(void)
{
    return grid.thread;
}

unsigned mock_block(void)
{
    return grid.block;
}

/* The built-in jumps cost no system call, unlike swapcontext, and sanitizers leave them alone. */
__attribute__((noinline)) static void jump(void **to)
{
    __builtin_longjmp(to, 1);
}

static void save_and_jump(void **from, void **to)
{
    if (!__builtin_setjmp(from))
        jump(to);
}

/* Called through pointers, or GCC concludes that registers and memory stay as they were. */
static void (*const volatile transfer)(void **from, void **to) = save_and_jump;

static void stop_at(stop_kind stop, int line)
{
    if (!grid.kernel->cooperates)
        mock_fault("%s has a barrier or a shuffle outside its own text", grid.kernel->name);
    fiber *self = &grid.fibers[grid.thread];
    self->stop = stop;
    self->line = line;
    transfer(self->jump, grid.scheduler);
}

void mock_barrier(int line)
{
    stop_at(AT_BARRIER, line);
}

unsigned long long mock_shuffle(int line, unsigned mask, unsigned long long bits, int flip)
{
    fiber *self = &grid.fibers[grid.thread];
    self->offered = bits;
    self->partner = grid.thread ^ (unsigned)flip;
    if (mask != UINT32_MAX || flip < 0 || flip >= WARP || self->partner >= grid.threads)
        mock_fault("%s shuffles with a thread outside its warp", grid.kernel->name);
    stop_at(AT_SHUFFLE, line);
    return self->received;
}

static void fiber_main(void)
{
    for (;;) {
        grid.kernel->run(grid.parameters);
        stop_at(AT_END, 0);
    }
}

static void save_and_start(fiber *started)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = started->stack, .ss_size = STACK_BYTES};
    context.uc_link = NULL;
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(grid.scheduler))
        setcontext(&context);
}

static void (*const volatile start)(fiber *started) = save_and_start;

static void resume(unsigned thread)
{
    fiber *resumed = &grid.fibers[thread];
    bool is_new = !resumed->stack;
    if (is_new && !(resumed->stack = malloc(STACK_BYTES)))
        mock_fault("the host has no room for a fiber");
    grid.thread = thread;
    grid.stack_top = resumed->stack + STACK_BYTES;
    if (is_new)
        start(resumed);
    else
        transfer(grid.scheduler, resumed->jump);
}

static stop_kind common_stop(unsigned first, unsigned end)
{
    for (unsigned t = first + 1; t < end; t++) {
        if (grid.fibers[t].stop != grid.fibers[first].stop ||
            grid.fibers[t].line != grid.fibers[first].line)
            mock_fault("divergence: threads %u and %u of %s do not reach the same barrier or "
                       "shuffle",
                       first, t, grid.kernel->name);
    }
    return grid.fibers[first].stop;
}

static void run_warp(unsigned first, unsigned end)
{
    for (;;) {
        for (unsigned t = first; t < end; t++)
            resume(t);
        if (common_stop(first, end) != AT_SHUFFLE)
            return;
        for (unsigned t = first; t < end; t++)
            grid.fibers[t].received = grid.fibers[grid.fibers[t].partner].offered;
    }
}

static void run_cooperating_block(void)
{
    do {
        for (unsigned first = 0; first < grid.threads; first += WARP)
            run_warp(first, first + WARP < grid.threads ? first + WARP : grid.threads);
        grid.phase++;
    } while (common_stop(0, grid.threads) == AT_BARRIER);
}

void mock_run_grid(const mock_kernel *kernel, unsigned blocks, unsigned threads, void **parameters)
{
    grid.kernel = kernel;
    grid.parameters = parameters;
    grid.threads = threads;
    grid.grid_phase = ++grid.phase;
    grid.uses = mock_zeroed(kernel->shared_bytes * sizeof *grid.uses);
    grid.stack_top = __builtin_frame_address(0);
    /* A result that depends on the order of threads then depends on the seed. */
    bool backwards = mock_random(2);
    for (unsigned b = 0; b < blocks; b++) {
        grid.block = backwards ? blocks - 1 - b : b;
        grid.block_phase = ++grid.phase;
        if (kernel->cooperates) {
            run_cooperating_block();
            continue;
        }
        for (unsigned t = 0; t < threads; t++) {
            grid.thread = backwards ? threads - 1 - t : t;
            kernel->run(parameters);
        }
    }
    free(grid.uses);
}

float half_to_float(unsigned short bits)
{
    return half_value(bits);
}

unsigned short float_to_half(float value)
{
    int sign = signbit(value) ? 0x8000 : 0;
    float size = fabsf(value);
    if (isnan(value))
        return 0x7FFF;
    if (size >= 65520)
        return (unsigned short)(sign | 0x7C00);
    int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    return (unsigned short)(sign | (((exponent + 14) << 10) + lrintf(ldexpf(size, 10 - exponent))));
}
