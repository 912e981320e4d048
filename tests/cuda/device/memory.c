/* Device addresses lie in a range that the host cannot read. Their contents lie one range further
 * on, and one further still is a mark for each byte: allocated, read, written. Last comes the
 * writer of each word. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "device.h"

#define RANGE ((size_t)16 << 30)

enum {
    ALLOCATED = 1,
    PAGE = 4096,
    GAP = 1 << 20,
    ALIGNMENT = 256 /* all that is promised, so no more is given */
};

typedef struct allocation {
    mock_object object;
    uintptr_t address;
    size_t bytes;
    bool constant;
} allocation;

typedef struct span_list {
    mock_span *spans;
    size_t count, capacity;
} span_list;

static struct {
    unsigned char *addresses, *contents, *marks;
    mock_writer *writers;
    size_t used, allocations;
    bool page_is_touched[RANGE / PAGE];
    span_list pages, touched[2];
} memory;

static const char *kind_of(bool on_device)
{
    return on_device ? "device buffer" : "pinned buffer";
}

static void reserve(void)
{
    void *ranges =
        mmap(NULL, 5 * RANGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (ranges == MAP_FAILED || mprotect((char *)ranges + RANGE, 4 * RANGE, PROT_READ | PROT_WRITE))
        mock_fault("cannot reserve addresses for the device");
    memory.addresses = ranges;
    memory.contents = memory.addresses + RANGE;
    memory.marks = memory.contents + RANGE;
    memory.writers = (mock_writer *)(memory.marks + RANGE);
}

CUresult mock_allocate(size_t bytes, bool on_device, uintptr_t *out)
{
    if (!bytes)
        return mock_misuse(CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
    if (bytes > RANGE || memory.used + bytes + 3 * (size_t)GAP > RANGE)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!memory.addresses)
        reserve();
    size_t offset = memory.used + GAP + ALIGNMENT;
    memory.used = (offset + bytes + GAP - 1) / GAP * GAP;
    memory.allocations++;
    memset(memory.contents + offset, 0xFF, bytes); /* NaN in every floating type */
    if (on_device)
        memset(memory.marks + offset, ALLOCATED, bytes);
    allocation *made = mock_create(kind_of(on_device), sizeof *made);
    *out = made->address = (uintptr_t)(on_device ? memory.addresses : memory.contents) + offset;
    made->bytes = bytes;
    return CUDA_SUCCESS;
}

static allocation *holder(uintptr_t address, size_t bytes, bool on_device)
{
    for (mock_object *object = mock_objects(); object; object = object->next) {
        allocation *found = (allocation *)object;
        if (object->alive && object->kind == kind_of(on_device) && address >= found->address &&
            bytes <= found->bytes && address - found->address <= found->bytes - bytes)
            return found;
    }
    return NULL;
}

CUresult mock_free(uintptr_t address, bool on_device)
{
    allocation *freed = holder(address, 1, on_device);
    if (!freed || freed->address != address)
        return mock_misuse(CUDA_ERROR_INVALID_VALUE, "what is freed is no %s", kind_of(on_device));
    mock_require_idle(kind_of(on_device), address, freed->bytes);
    size_t first_page = (address - (uintptr_t)memory.addresses) % RANGE - ALIGNMENT;
    madvise(memory.contents + first_page, freed->bytes + ALIGNMENT, MADV_DONTNEED);
    madvise(memory.marks + first_page, freed->bytes + ALIGNMENT, MADV_DONTNEED);
    freed->object.alive = false;
    if (--memory.allocations == 0)
        memory.used = 0;
    return CUDA_SUCCESS;
}

bool mock_is_device(uintptr_t address)
{
    return memory.addresses && address - (uintptr_t)memory.addresses < RANGE;
}

bool mock_is_pinned(uintptr_t address, size_t bytes)
{
    return holder(address, bytes, false);
}

bool mock_is_allocated(uintptr_t address, size_t bytes)
{
    return holder(address, bytes, true);
}

void mock_note_upload(uintptr_t address, size_t bytes)
{
    allocation *filled = holder(address, bytes, true);
    filled->constant |= filled->bytes == bytes;
}

bool mock_is_constant(const void *contents)
{
    static const allocation *latest;
    uintptr_t address = (uintptr_t)contents - RANGE;
    if (!latest || !latest->object.alive || address - latest->address >= latest->bytes)
        latest = holder(address, 1, true);
    return latest && latest->constant;
}

void *mock_contents(uintptr_t address)
{
    return memory.contents + (address - (uintptr_t)memory.addresses);
}

static void append(span_list *list, uintptr_t begin, uintptr_t end)
{
    if (list->count && list->spans[list->count - 1].end == begin) {
        list->spans[list->count - 1].end = end;
        return;
    }
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 4;
        list->spans = realloc(list->spans, list->capacity * sizeof *list->spans);
        if (!list->spans)
            mock_fault("the host has no room for %zu spans", list->capacity);
    }
    list->spans[list->count++] = (mock_span){begin, end};
}

static void mark(size_t offset, size_t bytes, mock_access access)
{
    unsigned char *marks = memory.marks + offset, common = bytes <= RANGE - offset, any = 0;
    for (size_t i = 0, count = common ? bytes : 0; i < count; i++) {
        common &= marks[i];
        any |= marks[i];
        marks[i] |= access;
    }
    if (!(common & ALLOCATED))
        mock_fault("out of bounds: %s %s %zu bytes that are not all allocated", mock_running(),
                   access == MOCK_READ ? "reads" : "writes", bytes);
    if (access == MOCK_WRITE_APART && any != ALLOCATED)
        mock_fault("%s writes over another of its own operands", mock_running());
    for (size_t page = offset / PAGE; page * PAGE < offset + bytes; page++) {
        if (!memory.page_is_touched[page])
            append(&memory.pages, page, page + 1);
        memory.page_is_touched[page] = true;
    }
}

bool mock_touch_contents(const void *contents, size_t bytes, mock_access access)
{
    size_t offset = (uintptr_t)contents - (uintptr_t)memory.contents;
    if (offset >= RANGE || !memory.contents)
        return false;
    if (!memory.marks[offset] && mock_is_pinned((uintptr_t)contents, bytes))
        return false;
    /* Kernels come here for every float, and often for the same one again. */
    uint32_t marks, wanted = access * 0x01010101U;
    memcpy(&marks, memory.marks + offset, sizeof marks);
    if (bytes != sizeof marks || (marks & wanted) != wanted || access == MOCK_WRITE_APART)
        mark(offset, bytes, access);
    return true;
}

mock_writer *mock_writers(const void *contents)
{
    size_t offset = (uintptr_t)contents - (uintptr_t)memory.contents;
    return memory.marks[offset] & MOCK_WRITE ? &memory.writers[offset / MOCK_WORD] : NULL;
}

void *mock_touch(uintptr_t address, size_t bytes, mock_access access)
{
    if (!mock_touch_contents(mock_contents(address), bytes, access))
        mock_fault("%s is given an address that is not on the device", mock_running());
    return mock_contents(address);
}

void mock_scribble(uintptr_t address, size_t bytes)
{
    if (bytes)
        memset(mock_touch(address, bytes, MOCK_WRITE_APART), 0xFF, bytes);
}

void mock_touch_host(const void *data, size_t bytes, mock_access access)
{
    append(&memory.touched[access == MOCK_WRITE], (uintptr_t)data, (uintptr_t)data + bytes);
}

void mock_touch_object(const void *object, mock_access access)
{
    mock_touch_host(mock_living(object, ((const mock_object *)object)->kind), 1, access);
}

static void collect_marks(size_t offset, size_t end)
{
    unsigned char *marks = memory.marks;
    while (offset < end) {
        size_t begin = offset;
        uint64_t eight = marks[begin] * (uint64_t)0x0101010101010101;
        while (offset + 8 <= end && memcmp(marks + offset, &eight, 8) == 0)
            offset += 8;
        while (offset < end && marks[offset] == marks[begin])
            offset++;
        if (marks[begin] & (MOCK_READ | MOCK_WRITE)) {
            uintptr_t base = (uintptr_t)memory.addresses;
            append(&memory.touched[marks[begin] >= MOCK_WRITE], base + begin, base + offset);
            memset(marks + begin, ALLOCATED, offset - begin);
        }
    }
}

static int by_begin(const void *a, const void *b)
{
    uintptr_t first = ((const mock_span *)a)->begin, second = ((const mock_span *)b)->begin;
    return (first > second) - (first < second);
}

mock_footprint mock_take_footprint(void)
{
    for (size_t i = 0; i < memory.pages.count; i++) {
        mock_span pages = memory.pages.spans[i];
        collect_marks(pages.begin * PAGE, pages.end * PAGE);
        memset(memory.page_is_touched + pages.begin, false, pages.end - pages.begin);
    }
    memory.pages.count = 0;
    mock_footprint footprint;
    for (int written = 0; written < 2; written++) {
        span_list *list = &memory.touched[written];
        if (list->count)
            qsort(list->spans, list->count, sizeof *list->spans, by_begin);
        footprint.spans[written] = list->spans;
        footprint.counts[written] = list->count;
        *list = (span_list){0};
    }
    return footprint;
}

static uintptr_t overlap(const mock_span *a, size_t a_count, const mock_span *b, size_t b_count)
{
    for (size_t i = 0, j = 0; i < a_count && j < b_count;) {
        if (a[i].end <= b[j].begin)
            i++;
        else if (b[j].end <= a[i].begin)
            j++;
        else
            return a[i].begin > b[j].begin ? a[i].begin : b[j].begin;
    }
    return 0;
}

uintptr_t mock_conflict(const mock_footprint *a, const mock_footprint *b)
{
    uintptr_t found = 0;
    for (int pair = 1; pair < 4 && !found; pair++) {
        int i = pair / 2, j = pair % 2;
        found = overlap(a->spans[i], a->counts[i], b->spans[j], b->counts[j]);
    }
    return found;
}
