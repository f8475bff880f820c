#include "base/machine.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The start of a file under /proc or /sys, without its last line end. Returns false if it cannot be read. */
static bool read_system_file(char *out, size_t size, const char *folder, const char *name)
{
    char path[PATH_MAX];
    int fd = path_format(path, "%s%s/%s", or_empty(getenv("CUAUDIT_SYSTEM_ROOT")), folder, name)
                 ? open(path, O_RDONLY | O_CLOEXEC)
                 : -1;
    ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);
    if (fd >= 0)
        close(fd);
    out[length <= 0 ? 0 : length - (out[length - 1] == '\n')] = '\0';
    return length >= 0;
}

static bool read_pci_file(char out[FACT_CHARS], const char *id, const char *name)
{
    char folder[64] = "/sys/bus/pci/devices/";
    for (size_t at = strlen(folder); *id && at + 1 < sizeof folder; id++)
        folder[at++] = (char)tolower((unsigned char)*id);
    return read_system_file(out, FACT_CHARS, folder, name);
}

static int pci_number(const char *id, const char *name)
{
    char text[FACT_CHARS];
    return read_pci_file(text, id, name) && isdigit((unsigned char)*text) ? (int)strtol(text, NULL, 10) : -1;
}

/* A virtual machine may give 0, or 255. */
static int link_width(const char *id, const char *name)
{
    int width = pci_number(id, name);
    return width > 0 && width <= 32 ? width : -1;
}

static int link_generation(const char *id, const char *name)
{
    static const int whole_gigatransfers[] = {2, 5, 8, 16, 32, 64, 128};
    int speed = pci_number(id, name);
    for (size_t i = 0; i < COUNT_OF(whole_gigatransfers); i++)
        if (speed == whole_gigatransfers[i])
            return (int)i + 1;
    return -1;
}

struct pci_facts pci_facts_of(const char *id)
{
    struct pci_facts facts = {link_generation(id, "current_link_speed"),
                              link_generation(id, "max_link_speed"),
                              link_width(id, "current_link_width"),
                              link_width(id, "max_link_width"),
                              pci_number(id, "numa_node"),
                              -1};
    char text[FACT_CHARS];
    if (read_pci_file(text, id, "iommu_group/type"))
        facts.iommu = !strcmp(text, "identity") ? IOMMU_PASSES_THROUGH : IOMMU_TRANSLATES;
    else if (read_pci_file(text, id, "vendor") && !read_pci_file(text, id, "iommu_group/reserved_regions"))
        facts.iommu = IOMMU_OFF;
    return facts;
}

void pci_near_cpus(char out[FACT_CHARS], const char *id)
{
    read_pci_file(out, id, "local_cpulist");
}

int64_t host_memory_bytes(const char *name)
{
    char text[1024];
    const char *line = read_system_file(text, sizeof text, "/proc", "meminfo") ? strstr(text, name) : NULL;
    return line && line[strlen(name)] == ':' ? multiply_saturated(strtoll(line + strlen(name) + 1, NULL, 10), 1024)
                                             : 0;
}

/* Its line in /proc/self/cgroup, its mount, its files, and two lines of its memory.stat. */
static const struct hierarchy {
    const char *mark, *mount, *limit, *usage, *cached[2];
} hierarchies[] = {
    {"\n0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"\nactive_file ", "\ninactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_active_file ", "\ntotal_inactive_file "}},
};

/* Cached files count as used, but the kernel drops them before it kills anything. */
static int64_t left_in_group(const struct hierarchy *hierarchy, const char *folder)
{
    char text[4096];
    if (!read_system_file(text, sizeof text, folder, hierarchy->limit) || !isdigit((unsigned char)*text))
        return INT64_MAX;
    int64_t limit = strtoll(text, NULL, 10);
    read_system_file(text, sizeof text, folder, hierarchy->usage);
    uint64_t used = strtoull(text, NULL, 10);
    read_system_file(text, sizeof text, folder, "memory.stat");
    for (size_t i = 0; i < COUNT_OF(hierarchy->cached); i++) {
        const char *line = strstr(text, hierarchy->cached[i]);
        uint64_t cached = line ? strtoull(line + strlen(hierarchy->cached[i]), NULL, 10) : 0;
        used -= cached < used ? cached : used;
    }
    return used < (uint64_t)limit ? limit - (int64_t)used : 0;
}

int64_t host_memory_left(void)
{
    char groups[4096] = "\n", folder[PATH_MAX];
    int64_t left = host_memory_bytes("MemAvailable");
    left = left > 0 ? left : INT64_MAX;
    read_system_file(groups + 1, sizeof groups - 1, "/proc/self", "cgroup");
    for (const struct hierarchy *hierarchy = hierarchies; hierarchy < hierarchies + COUNT_OF(hierarchies);
         hierarchy++) {
        const char *line = strstr(groups, hierarchy->mark), *path = line ? line + strlen(hierarchy->mark) : "";
        if (!path_format(folder, "%s%.*s", hierarchy->mount, (int)strcspn(path, "\n"), path))
            continue;
        /* The limit may be an ancestor's, and a container sees its own group at the mount. */
        for (char *end = strchr(folder, '\0'); end >= folder + strlen(hierarchy->mount);
             end = strrchr(folder, '/')) {
            *end = '\0';
            int64_t in_group = left_in_group(hierarchy, folder);
            left = in_group < left ? in_group : left;
        }
    }
    return left;
}

void kernel_driver_release(char out[FACT_CHARS])
{
    char text[FACT_CHARS];
    if (read_system_file(out, FACT_CHARS, "/sys/module/nvidia", "version"))
        return;
    read_system_file(text, sizeof text, "/proc/driver/nvidia", "version");
    for (const char *word = text; (word = strchr(word, ' ')) && !*out;) {
        size_t length = strspn(++word, "0123456789.");
        if (memchr(word, '.', length))
            *(char *)mempcpy(out, word, length) = '\0';
    }
}

bool is_virtual_machine(void)
{
    char text[4096];
    return read_system_file(text, sizeof text, "/proc", "cpuinfo") && strstr(text, " hypervisor");
}

void format_uuid(char out[UUID_CHARS], const char bytes[16])
{
    static const int group_bytes[] = {4, 2, 2, 2, 6};
    out = stpcpy(out, "GPU");
    for (size_t group = 0, at = 0; group < COUNT_OF(group_bytes); at += group_bytes[group++]) {
        *out++ = '-';
        write_hex(out, bytes + at, group_bytes[group]);
        out += 2 * group_bytes[group];
    }
}
