#include "report/places.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"

static bool exists_in(const char *folder, const char *name, bool as_file)
{
    char path[PATH_MAX];
    struct stat status;
    return path_format(path, "%s/%s", folder, name) && !stat(path, &status) &&
           (!as_file || S_ISREG(status.st_mode));
}

void places_open(struct places *places, const char *root)
{
    *places = (struct places){0};
    sh_new_arena(places->path_of_file);
    if (!realpath(root ? root : ".", places->root))
        places->root[0] = '\0';
    char folder[PATH_MAX];
    path_format(folder, "%s", places->root);
    for (char *slash; !root && (slash = strrchr(folder, '/')); *slash = '\0')
        if (exists_in(folder, ".git", false)) {
            path_format(places->root, "%s", folder);
            return;
        }
}

void places_close(struct places *places)
{
    shfree(places->path_of_file);
    arena_free(&places->arena);
}

/* A program is often built in another checkout than the one that reports, so the longest tail that is here counts.
 */
static const char *find_in_root(struct places *places, const struct site_frame *frame)
{
    const char *plain = path_plain(arena_alloc(&places->arena, strlen(frame->file) + 2), frame->file);
    size_t root = strlen(places->root);
    if (root > 1 && frame->file[0] == '/' && starts_with(plain, places->root) && plain[root] == '/')
        return plain + root + 1;
    for (const char *tail = plain; frame->origin == ORIGIN_OWN && root > 1 && (tail = strchr(tail, '/'));)
        if (exists_in(places->root, ++tail, true))
            return tail;
    return NULL;
}

const char *path_in_root(struct places *places, const struct site_frame *frame)
{
    if (!frame->file)
        return NULL;
    if (shgeti(places->path_of_file, frame->file) < 0)
        shput(places->path_of_file, frame->file, find_in_root(places, frame));
    return shget(places->path_of_file, frame->file);
}

const char *place_in_module(struct arena *arena, const struct site_frame *frame)
{
    if (!frame->module && !frame->offset)
        return "<no stack>";
    return arena_format(arena, "%s+%#" PRIx64, frame->module ? path_base(frame->module) : "<generated code>",
                        frame->offset);
}

const char *place_of_frame(struct places *places, const struct site_frame *frame)
{
    const char *path = path_in_root(places, frame);
    return frame->file ? arena_format(&places->arena, "%s:%" PRId64, path ? path : frame->file, frame->line)
                       : place_in_module(&places->arena, frame);
}

const struct site *site_to_annotate(struct places *places, const struct finding *finding)
{
    arr_each(site, finding->sites)
        if (site->at.line > 0 && path_in_root(places, &site->at))
            return site;
    return finding->sites;
}
