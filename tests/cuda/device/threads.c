/* Runs a grid, one block at a time, and checks each access. Threads that cooperate are fibers,
 * each of which runs until it reaches a barrier or meets its warp. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "device.h"
#include "hooks.h"

enum {
    MAX_THREADS = 1024,
    STACK_BYTES = 1 << 16,
    SEVERAL = MAX_THREADS,
    ATOMICS,
    MAX_PENDING_COPIES = 128
};

typedef enum stop_kind {
    AT_END,
    AT_BARRIER,
    AT_WARP
} stop_kind;

/* It lands as late as it may, and its place holds NaN till then. */
typedef struct pending_copy {
    void *to;
    unsigned group;
    mock_words contents;
} pending_copy;

typedef struct fiber {
    void *jump[5];
    char *stack;
    stop_kind stop;
    int line;
    mock_warp_work *work;
    unsigned groups, copies_started, copies_landed;
    pending_copy *copies;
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
    shared_use *uses; /* of the kernel's own shared memory, and then of the dynamic */
    char *dynamic;
    size_t dynamic_bytes;
    bool is_last_block, backwards;
    uint32_t held_phases[2];       /* the last even and odd one in which a thread's vote held */
    uint32_t awaited[MAX_THREADS]; /* the block_phase in which each thread last waited */
    bool any_awaited;
    void *offers[MAX_THREADS];
    void *scheduler[5];
    fiber fibers[MAX_THREADS];
} grid;

static void touch_shared(size_t offset, size_t bytes, mock_access access)
{
    size_t step = access == MOCK_READ && bytes >= MOCK_WORD ? MOCK_WORD : 1;
    for (shared_use *use = grid.uses + offset; use < grid.uses + offset + bytes; use += step) {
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

static void require_wait(const void *address, mock_access access)
{
    if (grid.kernel->awaits && grid.awaited[grid.thread] != grid.block_phase &&
        (access != MOCK_READ || !mock_is_constant(address)))
        mock_fault("race: %s touches what is not constant before it awaits earlier kernels",
                   grid.kernel->name);
}

static void touch_pinned(const char *address, size_t bytes, mock_access access)
{
    require_wait(address, MOCK_WRITE);
    mock_touch_host(address, bytes, access);
}

static void touch(const char *address, size_t bytes, mock_access access)
{
    if (mock_touch_contents(address, bytes, access)) {
        require_wait(address, access);
        touch_global(address, bytes, access);
        return;
    }
    uintptr_t at = (uintptr_t)address, offset = at - (uintptr_t)grid.kernel->shared;
    if (at > (uintptr_t)__builtin_frame_address(0) && at < (uintptr_t)grid.stack_top)
        return;
    Dl_info constants;
    size_t within = at - (uintptr_t)grid.dynamic;
    if (within < grid.dynamic_bytes && bytes <= grid.dynamic_bytes - within)
        touch_shared(grid.kernel->shared_bytes + within, bytes, access);
    else if (offset < grid.kernel->shared_bytes && bytes <= grid.kernel->shared_bytes - offset)
        touch_shared(offset, bytes, access);
    else if (mock_is_pinned(at, bytes))
        touch_pinned(address, bytes, access);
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
    if (stop != AT_WARP)
        self->work = NULL;
    transfer(self->jump, grid.scheduler);
}

void mock_barrier(int line)
{
    stop_at(AT_BARRIER, line);
}

bool mock_barrier_or(int line, bool holds)
{
    uint32_t phase = grid.phase;
    if (holds)
        grid.held_phases[phase % 2] = phase;
    mock_barrier(line);
    return grid.held_phases[phase % 2] == phase;
}

/* All atomic operations count as one thread's, so they race only with plain accesses. */
int atomicAdd(int *shared, int amount)
{
    if ((uintptr_t)shared - (uintptr_t)grid.dynamic >= grid.dynamic_bytes)
        mock_fault("%s has an atomic operation outside dynamic shared memory", grid.kernel->name);
    unsigned thread = grid.thread;
    grid.thread = ATOMICS;
    touch((const char *)shared, sizeof *shared, MOCK_READ);
    touch((const char *)shared, sizeof *shared, MOCK_WRITE);
    grid.thread = thread;
    *shared += amount;
    return *shared - amount;
}

void mock_meet_warp(int line, mock_warp_work *work, void *offer)
{
    grid.fibers[grid.thread].work = work;
    grid.offers[grid.thread] = offer;
    stop_at(AT_WARP, line);
}

void await_earlier_kernels(void)
{
    grid.awaited[grid.thread] = grid.block_phase;
    grid.any_awaited = true;
}

char *dynamic_shared(void)
{
    return grid.dynamic;
}

void mock_start_copy(void *shared, const void *from, bool wanted)
{
    fiber *self = &grid.fibers[grid.thread];
    if (((uintptr_t)shared | (wanted ? (uintptr_t)from : 0)) % sizeof(mock_words) != 0)
        mock_misaligned();
    if (self->copies_started - self->copies_landed == MAX_PENDING_COPIES)
        mock_fault("%s has more copies under way than are simulated", grid.kernel->name);
    if (!self->copies)
        self->copies = mock_zeroed(MAX_PENDING_COPIES * sizeof *self->copies);
    pending_copy *copy = &self->copies[self->copies_started++ % MAX_PENDING_COPIES];
    *copy = (pending_copy){.to = shared, .group = self->groups};
    if (wanted) {
        touch(from, sizeof copy->contents, MOCK_READ);
        memcpy(&copy->contents, from, sizeof copy->contents);
    }
    touch(shared, sizeof copy->contents, MOCK_WRITE);
    memset(shared, 0xFF, sizeof copy->contents);
}

void mock_end_group_of_copies(void)
{
    grid.fibers[grid.thread].groups++;
}

void mock_await_copies(int pending)
{
    fiber *self = &grid.fibers[grid.thread];
    for (; self->copies_landed != self->copies_started; self->copies_landed++) {
        const pending_copy *copy = &self->copies[self->copies_landed % MAX_PENDING_COPIES];
        if (self->groups - copy->group <= (unsigned)pending)
            return;
        touch(copy->to, sizeof copy->contents, MOCK_WRITE);
        memcpy(copy->to, &copy->contents, sizeof copy->contents);
    }
}

bool is_last_block(unsigned *ticket, unsigned blocks)
{
    mock_barrier(0);
    if (grid.thread == 0) {
        require_wait(ticket, MOCK_WRITE);
        if (!mock_touch_contents(ticket, sizeof *ticket, MOCK_WRITE) || *ticket >= blocks)
            mock_fault("%s takes a ticket that was not zero", grid.kernel->name);
        grid.is_last_block = ++*ticket == blocks;
        *ticket %= blocks;
    }
    mock_barrier(0);
    return grid.is_last_block;
}

void mock_load_from_other_block(void *to, const void *from, size_t bytes)
{
    if (!grid.is_last_block || !mock_touch_contents(from, bytes, MOCK_READ))
        mock_fault("race: %s reads from other blocks, and is not the last", grid.kernel->name);
    memcpy(to, from, bytes);
}

static void fiber_main(void)
{
    for (;;) {
        grid.kernel->run(grid.parameters);
        if (grid.fibers[grid.thread].copies_landed != grid.fibers[grid.thread].copies_started)
            mock_fault("%s ends with copies under way", grid.kernel->name);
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
            grid.fibers[t].line != grid.fibers[first].line ||
            grid.fibers[t].work != grid.fibers[first].work)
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
            resume(grid.backwards ? first + end - 1 - t : t);
        if (common_stop(first, end) != AT_WARP)
            return;
        if (end - first < MOCK_WARP)
            mock_fault("%s shuffles with a thread outside its warp", grid.kernel->name);
        grid.fibers[first].work(grid.offers + first);
    }
}

static void run_cooperating_block(void)
{
    unsigned warps = (grid.threads + MOCK_WARP - 1) / MOCK_WARP;
    do {
        for (unsigned w = 0; w < warps; w++) {
            unsigned first = (grid.backwards ? warps - 1 - w : w) * MOCK_WARP;
            run_warp(first, first + MOCK_WARP < grid.threads ? first + MOCK_WARP : grid.threads);
        }
        grid.phase++;
    } while (common_stop(0, grid.threads) == AT_BARRIER);
}

void mock_run_grid(const mock_kernel *kernel, unsigned blocks, unsigned threads,
                   size_t dynamic_bytes, void **parameters)
{
    grid.kernel = kernel;
    grid.parameters = parameters;
    grid.threads = threads;
    grid.any_awaited = false;
    grid.grid_phase = ++grid.phase;
    static _Alignas(128) char dynamic[MOCK_MAX_DYNAMIC_BYTES];
    grid.dynamic = dynamic;
    grid.dynamic_bytes = dynamic_bytes;
    grid.uses = mock_zeroed((kernel->shared_bytes + dynamic_bytes) * sizeof *grid.uses);
    grid.stack_top = __builtin_frame_address(0);
    /* A result that depends on the order of threads then depends on the seed. */
    grid.backwards = mock_random(2);
    for (unsigned b = 0; b < blocks; b++) {
        grid.block = grid.backwards ? blocks - 1 - b : b;
        grid.block_phase = ++grid.phase;
        grid.is_last_block = false;
        if (kernel->cooperates) {
            run_cooperating_block();
            continue;
        }
        for (unsigned t = 0; t < threads; t++) {
            grid.thread = grid.backwards ? threads - 1 - t : t;
            kernel->run(parameters);
        }
    }
    if (kernel->awaits && !grid.any_awaited)
        mock_fault("race: %s may end before the kernels that it follows", kernel->name);
    free(grid.uses);
}
