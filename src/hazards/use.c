#include "hazards/use.h"

#include "base/statistics.h"

struct side side_of(const struct operation *op)
{
    return (struct side){op->call->row.id, op->origin_id,   op->stack_id, op->call->row.stream_id,
                         op->work_id,      DIRECTION_WRITE, MUST_TOUCH,   .is_mpi = call_is_mpi(op->call)};
}

static struct side side_of_touch(const struct operation *op, const struct touch *touch)
{
    struct side side = side_of(op);
    side.direction = touch->direction;
    side.certainty = touch->certainty;
    side.source = touch->source;
    side.is_superseded = touch->is_superseded;
    side.is_flag = touch->is_flag;
    side.awaits_write = touch->may_poll && touch->direction == DIRECTION_READ && touch->certainty != MAY_BE_STALE &&
                        (touch->pointer || touch->certainty > MAY_TOUCH);
    side.name = touch->name;
    side.function = touch->function;
    side.has_contract = touch->name && !touch->pointer;
    return side;
}

struct use use_of(struct model *model, const struct operation *op, const struct touch *touch)
{
    int64_t library_call_id = op->parent_id ? model_library_call(model, op->parent_id)->id : 0;
    /* The words in a library's structures are stale more often than not. */
    bool must_match =
        touch->certainty == MAY_BE_STALE && !touch->pointer && model_stack_is_librarys(model, op->stack_id);
    return (struct use){side_of_touch(op, touch),
                        touch->box,
                        touch->pieces,
                        op->stamp.tick,
                        touch->fill,
                        touch->likely_bytes,
                        library_call_id,
                        op->early_waits,
                        touch->may_poll,
                        operation_is_behind_unseen(op),
                        must_match};
}

struct pieces pieces_of(const struct use *use)
{
    return use->pieces.count ? use->pieces : (struct pieces){&use->box, 1};
}

static bool has_piece_at(const struct use *use, uint64_t address)
{
    struct pieces pieces = pieces_between(pieces_of(use), address, address + 1);
    return pieces.count && pieces.boxes[pieces.count - 1].start == address;
}

bool uses_meet(const struct use *one, const struct use *other, const struct box *ignored, struct conflict *conflict)
{
    uint64_t from = one->box.start > other->box.start ? one->box.start : other->box.start, run = 0;
    uint64_t to = lesser_unsigned(one->box.end, other->box.end);
    if (from >= to ||
        ((one->must_match || other->must_match) && !(has_piece_at(one, from) && has_piece_at(other, from))))
        return false;
    uint64_t byte = pieces_shared_byte(pieces_of(one), pieces_of(other), from, to, &run);
    for (ptrdiff_t i = 0; byte != NO_BYTE && i < arrlen(ignored); i++) {
        if (byte >= ignored[i].start && byte < ignored[i].end) {
            byte = pieces_shared_byte(pieces_of(one), pieces_of(other), ignored[i].end, to, &run);
            i = -1;
        }
    }
    conflict->address = byte;
    conflict->bytes = one->side.certainty == MUST_TOUCH && other->side.certainty == MUST_TOUCH ? run : 0;
    return byte != NO_BYTE;
}

static struct use as_given(struct use use)
{
    if (use.pointer)
        use.box = box_make(use.box.start, 1, 1, 1, 0, 0);
    return use;
}

bool uses_meet_as_given(const struct use *one, const struct use *other, const struct box *ignored,
                        struct conflict *conflict)
{
    const struct use given[] = {as_given(*one), as_given(*other)};
    return uses_meet(&given[0], &given[1], ignored, conflict);
}

enum clash accesses_clash(struct access_kind one, struct access_kind other)
{
    enum direction a = one.direction, b = other.direction;
    if (a == DIRECTION_WRITE || b == DIRECTION_WRITE)
        return one.fill && one.fill == other.fill ? CLASH_NONE : CLASH_LIKELY;
    if (a == DIRECTION_ATOMIC || b == DIRECTION_ATOMIC || (a == DIRECTION_READ && b == DIRECTION_READ))
        return a == b ? CLASH_NONE : CLASH_LIKELY;
    return one.is_transfer || other.is_transfer ? CLASH_LIKELY : CLASH_POSSIBLE;
}

bool effects_share_bytes(const struct effects *one, const struct effects *other)
{
    arr_each(ours, one->touches)
        arr_each(theirs, other->touches)
            if (ours->array_id == theirs->array_id && boxes_share_bytes(&ours->box, &theirs->box))
                return true;
    return false;
}
