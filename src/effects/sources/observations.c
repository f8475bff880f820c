/* The bytes that --exact saw a kernel touch. The earlier guesses stay beside them, so that a suspicion which those
 * raise can be cleared, or else upheld. */
#include "effects/sources.h"
#include "effects/tensor_maps.h"

enum {
    ROWS_IN_PIECE = 1 << 24
};

struct observations {
    MAP_OF(struct touch *) footprints;
    struct tensor_maps tensor_maps;
    struct arena arena;
};

/* If one handle stands for several nodes and their footprints differ, nothing tells whose is whose. */
static const struct observation_row *observation_of(struct store *store, const struct operation *op)
{
    int64_t node = op->node ? op->node->handle : 0;
    size_t count, low = 0;
    const struct observation_row *rows = store_list(store, observation, op->call->row.id, &count);
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (rows[middle].node < node)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < count && rows[i].node == node; i++)
        if (rows[i].footprint_id != rows[low].footprint_id || rows[i].flags != rows[low].flags)
            return NULL;
    bool found = low < count && rows[low].node == node && (node || !op->node);
    return found && !(rows[low].flags & OBSERVED_UNFINISHED) ? &rows[low] : NULL;
}

static int by_start(const void *left, const void *right)
{
    const struct box *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void add_pieces(struct box **pieces, const struct extent_row *extent)
{
    for (int64_t row = 0; row < extent->height && row <= UINT32_MAX; row += ROWS_IN_PIECE) {
        int64_t rows = extent->height - row < ROWS_IN_PIECE ? extent->height - row : ROWS_IN_PIECE;
        struct box piece = box_make((uint64_t)extent->address + (uint64_t)row * extent->pitch, extent->width, rows,
                                    1, extent->pitch, 0);
        if (piece.start < piece.end)
            arrput(*pieces, piece);
    }
}

/* The extents of one kind stand together, and become one touch. */
static const struct touch *touches_of(struct observations *state, struct store *store, int64_t footprint_id)
{
    if (hmgeti(state->footprints, footprint_id) >= 0)
        return hmget(state->footprints, footprint_id);
    size_t count;
    const struct extent_row *extents = store_list(store, extent, footprint_id, &count);
    struct touch *touches = NULL;
    struct box *pieces = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct extent_row *extent = &extents[i], *next = extent + 1;
        add_pieces(&pieces, extent);
        bool goes_on = i + 1 < count && next->access == extent->access && next->is_hull == extent->is_hull &&
                       next->may_poll == extent->may_poll;
        if (goes_on || !arrlen(pieces))
            continue;
        qsort(pieces, arrlenu(pieces), sizeof *pieces, by_start);
        struct touch touch = {FROM_OBSERVATION, extent->is_hull ? TOUCHES_SOME : MUST_TOUCH,
                              direction_of_access(extent->access), .may_poll = extent->may_poll};
        touch.pieces =
            (struct pieces){arena_copy(&state->arena, pieces, arrlenu(pieces) * sizeof *pieces), arrlenu(pieces)};
        arrput(touches, touch);
        arrclear(pieces);
    }
    arrfree(pieces);
    hmput(state->footprints, footprint_id, touches);
    return touches;
}

/* What a kernel moves by a tensor map is not seen. A map starts with its tensor's address. */
static struct touch widen_to_tensor(struct observations *state, const struct operation *op, struct touch guess)
{
    struct box tensor = tensor_map_at(&state->tensor_maps, op->call->process->id, guess.box.start);
    if (guess.certainty == MAY_BE_STALE && !guess.pointer && tensor.end) {
        guess.box = tensor;
        guess.certainty = MAY_TOUCH;
    }
    return guess;
}

static bool refine(struct model *model, void *state, const struct operation *op, const struct effects *known,
                   struct effects *better)
{
    /* The rest of what a library's kernels touch is its own business. */
    bool is_settled = known->is_collective || (known->has_contract && !known->reach.is_unknown);
    if (!known->reach.has_kernel || is_settled || !model_is_exact(model, op->call->process->id))
        return false;
    const struct observation_row *observation = observation_of(model_store(model), op);
    if (!observation) {
        op->doubts->limits |= LIMIT_UNWATCHED;
        return false;
    }
    bool is_partial = observation->flags & OBSERVED_PARTLY;
    op->doubts->limits |= is_partial ? LIMIT_PARTLY_WATCHED : 0;
    better->may_signal_host = known->may_signal_host;
    /* A poll in its code may lie in the part that was not watched. */
    better->may_poll = is_partial && known->may_poll;
    better->awaits_others = is_partial && known->awaits_others;
    better->has_contract = known->has_contract;
    better->limits = is_partial ? known->limits : known->limits & LIMIT_ARGUMENTS_ONLY;
    reach_copy(&better->reach, &known->reach);
    arr_each(guess, known->touches) {
        struct touch touch = is_partial ? widen_to_tensor(state, op, *guess) : *guess;
        bool is_constant =
            touch.pointer && touch.pointer->variable && touch.pointer->variable->kind == SYMBOL_CONSTANT;
        touch.may_poll &= better->may_poll;
        touch.is_superseded = !is_partial && !is_constant; /* No patch sees a read of constant memory. */
        arrput(better->touches, touch);
    }
    const struct touch *seen = touches_of(state, model_store(model), observation->footprint_id);
    arr_each(touch, seen)
        arrput(better->touches, *touch);
    return true;
}

static void on_call(struct model *model, void *data, const struct call *call)
{
    struct observations *state = data;
    if (call->api->action == ACTION_TENSOR_MAP && model_is_exact(model, call->process->id))
        tensor_maps_apply(&state->tensor_maps, model_store(model), call);
}

static void free_observations(void *data)
{
    struct observations *state = data;
    for (ptrdiff_t i = 0; i < hmlen(state->footprints); i++)
        arrfree(state->footprints[i].value);
    hmfree(state->footprints);
    tensor_maps_free(&state->tensor_maps);
    arena_free(&state->arena);
}

const struct source source_observations = {sizeof(struct observations), .refine = refine, on_call,
                                           free_observations};
