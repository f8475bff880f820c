/* checkup.h - how the machine is set up for CUDA and for cuaudit, and what is wrong with that. It makes no context.
 */
#pragma once

#include "base/machine.h"
#include "base/memory.h"

struct limit_fact {
    const char *name;
    int value;
};

enum peer_link {
    LINK_NONE,
    LINK_PCIE,
    LINK_NVLINK,
    LINK_ITSELF
};

struct device_facts {
    const char *name, *uuid, *pci, *compute_mode;
    int64_t bytes;
    int compute_major, compute_minor, copy_engines;
    struct pci_facts slot;
    struct limit_fact *limits; /* An stb_ds array. */
    enum peer_link *peers;     /* An stb_ds array: how it reaches each device. */
};

struct problem {
    const char *text, *remedy;
    bool is_fatal; /* No CUDA program can run. */
};

/* Texts are NULL for what was not found, and the arrays are stb_ds arrays. */
struct checkup {
    const char *driver_path, *driver_release, *cupti_path, *sanitizer_path;
    int driver_version;
    int64_t host_memory_bytes;
    bool is_virtual_machine, is_simulated;
    struct device_facts *devices;
    const char **variables; /* As NAME=value. */
    struct problem *problems;
    struct arena arena;
};

void checkup_run(struct checkup *checkup);
void checkup_free(struct checkup *checkup);
