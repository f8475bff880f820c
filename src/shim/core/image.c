#include "shim/core/image.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/util.h"
#include "shim/core/arch.h"

enum {
    VERSION_HIDDEN = 0x8000,
    MAX_IMAGES = 4096
};

struct walk {
    bool (*visit)(const struct image *image, void *data);
    void *data;
    int order;
};

static int visit_image(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    struct image image = {or_empty(info->dlpi_name), info->dlpi_addr,  UINTPTR_MAX,  0,
                          info->dlpi_phdr,           info->dlpi_phnum, walk->order++};
    /* The kernel leaves a hole between an old loader's code and its data, and small libraries land in it. */
    bool ends_with_code = image.base && image.base == _r_debug.r_ldbase;
    for (int i = 0; i < image.header_count; i++) {
        uintptr_t start = image.base + image.headers[i].p_vaddr, end = start + image.headers[i].p_memsz;
        if (image.headers[i].p_type == PT_LOAD) {
            image.start = start < image.start ? start : image.start;
            if (!ends_with_code || image.headers[i].p_flags & PF_X)
                image.end = end > image.end ? end : image.end;
        }
    }
    return image.end && walk->visit(&image, walk->data);
}

bool image_each(bool (*visit)(const struct image *image, void *data), void *data)
{
    return dl_iterate_phdr(visit_image, &(struct walk){visit, data, 0});
}

struct search {
    const void *address;
    const char *prefix;
    struct image *out;
};

static bool take_if_sought(const struct image *image, void *data)
{
    struct search *search = data;
    if (search->prefix ? !starts_with(path_base(image->path), search->prefix)
                       : !image_holds(image, search->address))
        return false;
    *search->out = *image;
    return true;
}

bool image_at(const void *address, struct image *out)
{
    return image_each(take_if_sought, &(struct search){.address = address, .out = out});
}

bool image_named(const char *prefix, struct image *out)
{
    return image_each(take_if_sought, &(struct search){.prefix = prefix, .out = out});
}

const struct image *image_of_shim(void)
{
    static struct image self;
    static atomic_bool known;
    if (!known) /* Racing threads write the same values. */
        known = image_at(image_of_shim, &self);
    return &self;
}

const char *shim_path(void)
{
    static char path[PATH_MAX];
    return path[0] || realpath(image_of_shim()->path, path) ? path : image_of_shim()->path;
}

static int copy_info(struct dl_phdr_info *info, size_t size, void *out)
{
    (void)size;
    ((uint64_t *)out)[0] = info->dlpi_adds;
    ((uint64_t *)out)[1] = info->dlpi_subs;
    return 1;
}

uint64_t image_loads(void)
{
    uint64_t counts[2] = {0};
    dl_iterate_phdr(copy_info, counts);
    return counts[0];
}

uint64_t image_unloads(void)
{
    uint64_t counts[2] = {0};
    dl_iterate_phdr(copy_info, counts);
    return counts[1];
}

static const ElfW(Dyn) * dynamic_section(const struct image *image)
{
    static const ElfW(Dyn) none = {.d_tag = DT_NULL};
    for (int i = 0; i < image->header_count; i++)
        if (image->headers[i].p_type == PT_DYNAMIC)
            return (const void *)(image->base + image->headers[i].p_vaddr);
    return &none;
}

static uintptr_t dynamic_value(const struct image *image, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = dynamic_section(image); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates some of these entries in place and leaves others relative. */
static const void *dynamic_pointer(const struct image *image, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(image, tag);
    return (const void *)(value && value < image->base ? value + image->base : value);
}

static bool has_version(const struct image *image, uint32_t symbol, const char *version)
{
    const ElfW(Versym) *indexes = dynamic_pointer(image, DT_VERSYM);
    if (!indexes || indexes[symbol] <= VER_NDX_GLOBAL)
        return true;
    if (!version)
        return !(indexes[symbol] & VERSION_HIDDEN);
    const char *strings = dynamic_pointer(image, DT_STRTAB);
    for (const char *at = dynamic_pointer(image, DT_VERDEF); at && strings;) {
        const ElfW(Verdef) *definition = (const void *)at;
        if (definition->vd_ndx == (indexes[symbol] & ~VERSION_HIDDEN))
            return !strcmp(strings + ((const ElfW(Verdaux) *)(at + definition->vd_aux))->vda_name, version);
        at = definition->vd_next ? at + definition->vd_next : NULL;
    }
    return false;
}

static const ElfW(Sym) * symbol_at(const struct image *image, uint32_t index, const char *name, const char *version)
{
    const ElfW(Sym) *symbols = dynamic_pointer(image, DT_SYMTAB);
    const char *strings = dynamic_pointer(image, DT_STRTAB);
    if (!symbols || !strings || symbols[index].st_shndx == SHN_UNDEF ||
        strcmp(strings + symbols[index].st_name, name) != 0 || !has_version(image, index, version))
        return NULL;
    return &symbols[index];
}

static const ElfW(Sym) * find_symbol(const struct image *image, const char *name, const char *version)
{
    const ElfW(Sym) *found = NULL;
    const uint32_t *table = dynamic_pointer(image, DT_GNU_HASH);
    if (!table) {
        /* The older hash table's second word is the number of symbols. */
        table = dynamic_pointer(image, DT_HASH);
        for (uint32_t index = 1; table && !found && index < table[1]; index++)
            found = symbol_at(image, index, name, version);
        return found;
    }
    uint32_t hash = 5381, bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + bloom_words);
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found; index++) {
        if ((chains[index - first_hashed] | 1) == (hash | 1))
            found = symbol_at(image, index, name, version);
        if (chains[index - first_hashed] & 1)
            break;
    }
    return found;
}

void *image_function(const struct image *image, const char *name, const char *version)
{
    const ElfW(Sym) *symbol = find_symbol(image, name, version);
    if (!symbol)
        return NULL;
    void *address = (void *)(image->base + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

bool image_function_holds_any(const struct image *image, const char *name, void *const *addresses, int count)
{
    const ElfW(Sym) *symbol = find_symbol(image, name, NULL);
    for (int i = 0; symbol && i < count; i++)
        if ((uintptr_t)addresses[i] - (image->base + symbol->st_value) < symbol->st_size)
            return true;
    return false;
}

/* Imports are left out of the GNU hash table, and so come before its first symbol. */
struct imports {
    const ElfW(Sym) * symbols;
    const char *strings;
    uint32_t end, index;
    const char *name;
};

static struct imports imports_of(const struct image *image)
{
    struct imports imports = {dynamic_pointer(image, DT_SYMTAB), dynamic_pointer(image, DT_STRTAB)};
    const uint32_t *table = dynamic_pointer(image, DT_GNU_HASH) ?: dynamic_pointer(image, DT_HASH);
    imports.end = imports.symbols && imports.strings && table ? table[1] : 0;
    return imports;
}

static bool next_import(struct imports *imports)
{
    while (++imports->index < imports->end) {
        imports->name = imports->strings + imports->symbols[imports->index].st_name;
        if (imports->symbols[imports->index].st_shndx == SHN_UNDEF)
            return true;
    }
    return false;
}

static uint32_t imported_symbol(const struct image *image, const char *name)
{
    for (struct imports imports = imports_of(image); next_import(&imports);)
        if (!strcmp(imports.name, name))
            return imports.index;
    return 0;
}

bool image_imports(const struct image *image, const char *pattern)
{
    for (struct imports imports = imports_of(image); next_import(&imports);)
        if (!fnmatch(pattern, imports.name, 0))
            return true;
    return false;
}

void image_each_reference(const struct image *image, bool (*is_sought)(const char *name, bool is_weak),
                          void (*visit)(const struct image *image, struct reference reference))
{
    const ElfW(Rela) *words = dynamic_pointer(image, DT_RELA);
    size_t count = words ? dynamic_value(image, DT_RELASZ) / sizeof *words : 0;
    for (struct imports imports = imports_of(image); next_import(&imports);) {
        if (!is_sought(imports.name, ELF64_ST_BIND(imports.symbols[imports.index].st_info) == STB_WEAK))
            continue;
        for (size_t i = 0; i < count; i++)
            if (ELF64_R_SYM(words[i].r_info) == imports.index)
                visit(image, (struct reference){imports.name, (void **)(image->base + words[i].r_offset)});
        void **slot = image_call_slot(image, imports.name);
        if (slot)
            visit(image, (struct reference){imports.name, slot, .is_call_slot = true});
    }
}

const char *image_needed_version(const struct image *image, const char *name)
{
    const ElfW(Versym) *indexes = dynamic_pointer(image, DT_VERSYM);
    uint32_t symbol = indexes ? imported_symbol(image, name) : 0;
    for (const char *at = symbol ? dynamic_pointer(image, DT_VERNEED) : NULL; at;) {
        const ElfW(Verneed) *file = (const void *)at;
        const ElfW(Vernaux) *version = (const void *)(at + file->vn_aux);
        for (int i = 0; i < file->vn_cnt; i++, version = (const void *)((const char *)version + version->vna_next))
            if (version->vna_other == (indexes[symbol] & ~VERSION_HIDDEN))
                return (const char *)dynamic_pointer(image, DT_STRTAB) + version->vna_name;
        at = file->vn_next ? at + file->vn_next : NULL;
    }
    return NULL;
}

void **image_call_slot(const struct image *image, const char *name)
{
    const ElfW(Rela) *slots = dynamic_pointer(image, DT_JMPREL);
    const ElfW(Sym) *symbols = dynamic_pointer(image, DT_SYMTAB);
    const char *names = dynamic_pointer(image, DT_STRTAB);
    for (size_t i = 0; slots && symbols && names && i < dynamic_value(image, DT_PLTRELSZ) / sizeof *slots; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(slots[i].r_info)];
        if (symbol->st_shndx == SHN_UNDEF && !strcmp(names + symbol->st_name, name))
            return (void **)(image->base + slots[i].r_offset);
    }
    return NULL;
}

const char *image_soname(const struct image *image)
{
    const char *strings = dynamic_pointer(image, DT_STRTAB);
    uintptr_t soname_at = dynamic_value(image, DT_SONAME);
    return soname_at && strings ? strings + soname_at : path_base(image->path);
}

bool image_needs(const struct image *image, const struct image *library)
{
    const char *strings = dynamic_pointer(image, DT_STRTAB), *soname = image_soname(library);
    for (const ElfW(Dyn) *entry = dynamic_section(image); strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && !strcmp(path_base(strings + entry->d_un.d_val), soname))
            return true;
    return false;
}

/* A walk up to the images that depend on one, and from each of those down to all that it depends on. */
struct scope_walk {
    const struct image *from, *goal;
    bool goes_up;
    uint64_t (*seen)[MAX_IMAGES / 64]; /* One set for each direction. */
};

static bool walk_from(const struct image *image, struct scope_walk walk);

static bool step_to(const struct image *image, void *data)
{
    const struct scope_walk *walk = data;
    return (walk->goes_up ? image_needs(image, walk->from) : image_needs(walk->from, image)) &&
           walk_from(image, *walk);
}

static bool walk_from(const struct image *image, struct scope_walk walk)
{
    if (image->start == walk.goal->start || image->order >= MAX_IMAGES)
        return true;
    uint64_t *word = &walk.seen[walk.goes_up][image->order / 64], bit = UINT64_C(1) << image->order % 64;
    if (*word & bit)
        return false;
    *word |= bit;
    walk.from = image;
    return (walk.goes_up && walk_from(image, (struct scope_walk){.goal = walk.goal, .seen = walk.seen})) ||
           image_each(step_to, &walk);
}

bool image_shares_scope(const struct image *user, const struct image *library)
{
    uint64_t seen[2][MAX_IMAGES / 64] = {0};
    return walk_from(user, (struct scope_walk){.goal = library, .goes_up = true, .seen = seen});
}

void image_build_id(const struct image *image, char hex[BUILD_ID_CHARS])
{
    hex[0] = '\0';
    for (const ElfW(Phdr) *header = image->headers; header < image->headers + image->header_count; header++) {
        const char *notes = (const char *)(image->base + header->p_vaddr);
        size_t mask = header->p_align == 8 ? 7 : 3;
        for (size_t at = 0; header->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= header->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            size_t value_at = (at + sizeof *note + note->n_namesz + mask) & ~mask;
            at = (value_at + note->n_descsz + mask) & ~mask;
            if (at <= header->p_memsz + mask && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
                !memcmp(note + 1, "GNU", sizeof "GNU") && 2 * note->n_descsz < BUILD_ID_CHARS) {
                write_hex(hex, notes + value_at, note->n_descsz);
                return;
            }
        }
    }
}

/* Sanitizer runtimes call dlsym before they can check anything, so this path must not be instrumented. */
__attribute__((no_sanitize("address", "thread"))) void *libc_dlsym_address(void)
{
    static void *_Atomic address;
    if (!address)
        address = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC_VERSION);
    return address;
}

void *libc_dlsym(void *handle, const char *name)
{
    void *(*real)(void *, const char *) = libc_dlsym_address();
    /* Volatile, so that this is no tail call: RTLD_NEXT must see the shim as its caller. */
    void *volatile found = real(handle, name);
    return found;
}

int libc_backtrace(void **frames, int most)
{
    static __typeof__(backtrace) *_Atomic found;
    struct image libc;
    if (!found)
        found = image_named("libc.so", &libc) ? image_function(&libc, "backtrace", NULL) : (void *)backtrace;
    return atomic_load(&found)(frames, most); /* GCC would read it plainly for a call. */
}

void *libc_function(const char *name)
{
    return libc_dlsym(RTLD_NEXT, name);
}
