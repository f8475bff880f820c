/* regions.c - the address space: which host pages play which kind of memory, and who may reach them. */
#include "driver.h"

#include <fcntl.h>
#include <search.h>
#include <unistd.h>

struct table regions = {.noun = "memory", .object_size = sizeof(struct region)};

static void *by_address;
static struct region *freed; /* Still mapped and indexed, so that their addresses can be reused. */
static size_t used_bytes[MAX_DEVICES];

/* Ranges that overlap compare equal. */
static int compare(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    return a->base + (a->capacity - 1) < b->base ? -1 : b->base + (b->capacity - 1) < a->base;
}

struct region *region_near(CUdeviceptr address)
{
    struct region **found = tfind(&(struct region){.base = address, .capacity = 1}, &by_address, compare);
    return found ? *found : NULL;
}

struct region *region_at(CUdeviceptr address)
{
    struct region *region = region_near(address);
    return region && region->live && address - region->base < region->size ? region : NULL;
}

struct region *region_spanning(CUdeviceptr address, size_t size)
{
    struct region *region = region_near(address);
    /* A pool keeps freed memory mapped, so a late use goes unpunished, as on a GPU. */
    if (!region || !(region->live || region->kind == REGION_POOL) || address - region->base >= region->size)
        return NULL;
    size_t left = region->base + region->size - address;
    if (size <= left)
        return region;
    const struct region *next = region->kind == REGION_MAPPED ? region_spanning(address + left, size - left) : NULL;
    return next && next->kind == REGION_MAPPED ? region : NULL;
}

bool region_reachable(const struct region *region, const struct context *from)
{
    if (region->kind == REGION_POOL || region->kind == REGION_MAPPED)
        return region->access >> from->device & 1;
    return region_is_host(region) || region->kind == REGION_MANAGED || region->device == from->device ||
           from->root->peers >> region->device & 1;
}

struct standin_location region_location(const struct region *region)
{
    if (!region)
        return (struct standin_location){.memory = STANDIN_PAGEABLE};
    enum standin_memory on_device = region->kind == REGION_MANAGED ? STANDIN_MANAGED : STANDIN_DEVICE;
    return (struct standin_location){region_is_host(region) ? STANDIN_PINNED : on_device, region->device,
                                     region->context ? region->context->id : 0};
}

size_t device_free_bytes(CUdevice device)
{
    size_t taken = used_bytes[device] + ((size_t)settings.busy_mib << 20);
    return taken < DEVICE_MEMORY_BYTES ? DEVICE_MEMORY_BYTES - taken : 0;
}

static bool occupies_device(enum region_kind kind)
{
    return kind == REGION_DEVICE || kind == REGION_POOL || kind == REGION_MAPPED || kind == REGION_GLOBAL;
}

void region_set_live(struct region *region, bool live)
{
    if (region->live != live && occupies_device(region->kind))
        used_bytes[region->device] += live ? region->capacity : -region->capacity;
    region->live = live;
}

struct region *region_adopt(enum region_kind kind, CUdevice device, CUdeviceptr base, size_t size)
{
    struct region *region = table_new(&regions, NULL);
    *region = (struct region){.base = base, .size = size, .capacity = size, .kind = kind, .device = device};
    if (*(struct region **)must(tsearch(region, &by_address, compare)) != region) {
        table_free(&regions, region);
        return NULL;
    }
    region_set_live(region, true);
    return region;
}

static struct region *take_freed(enum region_kind kind, size_t capacity)
{
    for (struct region **link = &freed; *link; link = &(*link)->next_freed) {
        struct region *region = *link;
        if (region->kind == kind && region->capacity >= capacity && region->capacity / 2 <= capacity) {
            *link = region->next_freed;
            return region;
        }
    }
    return NULL;
}

CUresult region_allocate(enum region_kind kind, CUdevice device, struct context *context, size_t size,
                         struct region **out)
{
    REQUIRE_ARGUMENT(size > 0);
    size_t available = occupies_device(kind) ? device_free_bytes(device) : DEVICE_MEMORY_BYTES;
    REQUIRE(size <= available, OUT_OF_MEMORY, "%zu bytes were asked for, but only %zu are free", size, available);

    size_t capacity = round_up(size, getpagesize());
    struct region *region = take_freed(kind, capacity);
    if (!region) {
        void *pages = map_pages(capacity);
        REQUIRE(pages, OUT_OF_MEMORY, "The host cannot map %zu bytes", capacity);
        region = region_adopt(kind, device, (CUdeviceptr)pages, capacity);
        REQUIRE(region, OUT_OF_MEMORY, "The new pages overlap host memory that was freed while still registered");
        region_set_live(region, false);
    }
    *region = (struct region){.base = region->base,
                              .size = size,
                              .capacity = region->capacity,
                              .kind = kind,
                              .device = device,
                              .context = context};
    region_set_live(region, true);
    *out = region;
    return CUDA_SUCCESS;
}

void region_free(struct region *region)
{
    region_set_live(region, false);
    if (region->kind == REGION_REGISTERED || region->kind == REGION_MAPPED) {
        tdelete(region, &by_address, compare);
        table_free(&regions, region);
    } else if (!region->graph_owned) {
        region->next_freed = freed;
        freed = region;
    }
}

void regions_drop(const struct context *context)
{
    for (struct region *region = NULL; (region = table_next(&regions, region));)
        if (region->live && region->context == context)
            region_free(region);
}

static bool is_pinned(CUdeviceptr address)
{
    const struct region *region = region_at(address);
    return region && region_is_host(region);
}

/* The kernel ignores page protection in /proc/self/mem. Without that file, a plain copy has to do. */
static bool copy_past_protection(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
    if (memory < 0)
        return false;
    static char bounce[1 << 16];
    size_t done = 0;
    while (done < size) {
        ssize_t length =
            pread(memory, bounce, size - done < sizeof(bounce) ? size - done : sizeof(bounce), from + done);
        if (length <= 0 || pwrite(memory, bounce, length, to + done) != length)
            break;
        done += length;
    }
    close(memory);
    return done == size;
}

void bus_copy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    if (!(is_pinned(to) || is_pinned(from)) || !copy_past_protection(to, from, size))
        memmove((void *)to, (const void *)from, size);
}
