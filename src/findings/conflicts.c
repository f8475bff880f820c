#include "findings/conflicts.h"

#include <limits.h>

#include "base/hash.h"
#include "findings/context.h"
#include "findings/finding_set.h"
#include "findings/fingerprint.h"
#include "findings/suspects.h"
#include "findings/verdicts.h"
#include "findings/wording/kernel_names.h"
#include "findings/wording/names.h"
#include "findings/wording/tensors.h"
#include "trace/frameworks.h"
#include "trace/operators.h"

void conflict_cache_free(struct conflict_cache *cache)
{
    hmfree(cache->index_of_key);
}

static bool has_own_code(struct rule_context *ctx, const struct side *side)
{
    return stack_has_own_cuda_code(model_stack(ctx->model, side->stack_id));
}

/* A framework has to order the work that it issues for one Python line. Between two lines, the user has to. */
static bool spans_own_lines(struct rule_context *ctx, const struct conflict *conflict)
{
    const struct frame *one = stack_site(model_stack(ctx->model, conflict->earlier.stack_id));
    const struct frame *other = stack_site(model_stack(ctx->model, conflict->later.stack_id));
    return one && other && one->origin == ORIGIN_OWN && other->origin == ORIGIN_OWN && one->at.id != other->at.id;
}

static bool is_proven(const struct conflict *conflict)
{
    return conflict->earlier.certainty == MUST_TOUCH && conflict->later.certainty == MUST_TOUCH &&
           conflict->kind != CONFLICT_EARLY_REUSE;
}

/* No line of the user's could order that, and a whole capture lies between it and the first replay. */
static bool is_frameworks_upkeep(struct rule_context *ctx, const struct conflict *conflict)
{
    return stack_prepares_capture(model_stack(ctx->model, conflict->earlier.stack_id));
}

enum severity conflict_severity(struct rule_context *ctx, const struct conflict *conflict)
{
    bool embedded = conflict->earlier.certainty == MAY_BE_STALE || conflict->later.certainty == MAY_BE_STALE;
    /* A structure that is passed to a kernel may hold a stale pointer, which the kernel never follows. */
    if (conflict->saved_by_id || conflict->search == SEARCH_NOT_FOUND || is_frameworks_upkeep(ctx, conflict) ||
        (embedded && conflict->kind == CONFLICT_LATE_USE))
        return SEVERITY_NOTE;
    /* Libraries may order their own work by means that we cannot see. */
    bool own = has_own_code(ctx, &conflict->earlier) || has_own_code(ctx, &conflict->later);
    if (embedded && !own && conflict->kind != CONFLICT_RACE)
        return SEVERITY_NOTE;
    own = own || spans_own_lines(ctx, conflict);
    return is_proven(conflict) && !conflict->doubt && own ? SEVERITY_ERROR : SEVERITY_WARNING;
}

/* Names the user's line, or is "library" for all libraries alike. The `stable` form goes into fingerprints, and
 * has the line's text in place of its number. */
static const char *place_of(struct rule_context *ctx, const struct side *side, bool stable)
{
    const struct frame *site = stack_site(model_stack(ctx->model, side->stack_id));
    if (!site || site->origin != ORIGIN_OWN)
        return "library";
    if (stable)
        return format_text(ctx, "%s %s", or_empty(site->at.function),
                           or_empty(site->at.source) + strspn(or_empty(site->at.source), " \t"));
    return format_text(ctx, "%s:%" PRId64, or_empty(site->at.file),
                       site->at.line ? site->at.line : site->at.module_offset);
}

static struct operation_ref operation_of(struct rule_context *ctx, const struct side *side)
{
    return (struct operation_ref){ctx->trace, side->call_id,
                                  arena_text(ctx->arena, kernel_of_work(ctx, side->work_id)), side->origin_id};
}

/* The call that submitted the side, with the side's own stack and work, which differ in a graph. */
static struct call call_of_side(struct rule_context *ctx, const struct side *side)
{
    struct call call = model_call(ctx->model, side->call_id);
    call.row.stack_id = side->stack_id;
    call.row.work_id = side->work_id;
    return call;
}

static const char *stable_variant(struct rule_context *ctx, const struct conflict *conflict,
                                  const struct side *other)
{
    return format_text(ctx, "%d %s", conflict->kind, place_of(ctx, other, true));
}

static void add_alias(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict,
                      const struct side *blamed, const struct side *other)
{
    struct call origin = model_call(ctx->model, blamed->origin_id);
    origin.row.work_id = blamed->work_id;
    finding_add_alias(ctx, finding, stable_variant(ctx, conflict, other), &origin);
}

static uint64_t cache_key(struct rule_context *ctx, const struct conflict *conflict, enum severity severity)
{
    const int64_t identity[] = {conflict->kind,
                                severity,
                                conflict_is_superseded(conflict),
                                model_will_trim(ctx->model, conflict->earlier.call_id) ||
                                    model_will_trim(ctx->model, conflict->later.call_id),
                                conflict->earlier.stack_id,
                                conflict->later.stack_id,
                                (intptr_t)ctx->rule,
                                store_get(ctx->store, launch, conflict->later.work_id)->kernel_id,
                                store_get(ctx->store, launch, conflict->earlier.work_id)->kernel_id,
                                ctx->conflict_cache->call.process->id,
                                (intptr_t)model_test_of(ctx->model, &ctx->conflict_cache->call)};
    return hash_bytes(0, identity, sizeof identity);
}

struct finding *conflict_finding(struct rule_context *ctx, const struct conflict *conflict)
{
    enum severity severity = conflict_severity(ctx, conflict);
    uint64_t key = cache_key(ctx, conflict, severity);
    int64_t cached = hmget(ctx->conflict_cache->index_of_key, key);
    if (cached) {
        struct finding *known = ctx->findings->items[cached - 1];
        known->count++;
        finding_add_occurrence(ctx, known, conflict->later.call_id, conflict->earlier.call_id);
        return NULL;
    }
    /* A race is one finding whichever side came first, so its sides are put in a fixed order: by place, or, within
     * one place, with the better evidence first. */
    const struct side *first = &conflict->later, *second = &conflict->earlier;
    const char *first_place = place_of(ctx, first, false), *second_place = place_of(ctx, second, false);
    int order = strcmp(first_place, second_place);
    bool earlier_is_surer = second->certainty != first->certainty ? second->certainty > first->certainty
                                                                  : second->direction > first->direction;
    bool swap = conflict->kind == CONFLICT_RACE && (order ? order < 0 : earlier_is_surer);
    struct call keyed = model_call(ctx->model, (swap ? second : first)->origin_id);
    enum verdict verdict = verdict_of(ctx, conflict, severity);
    struct finding *finding =
        finding_between(ctx, severity, &keyed,
                        format_text(ctx, "%d %d %s", verdict, conflict->kind, swap ? first_place : second_place),
                        (const struct call[]){call_of_side(ctx, first), call_of_side(ctx, second)});
    if (verdict == VERDICT_SUSPECTED && severity == SEVERITY_WARNING && !finding->hidden_by)
        suspects_add(ctx, conflict);
    hmput(ctx->conflict_cache->index_of_key, key, finding->serial + 1);
    add_alias(ctx, finding, conflict, first, second);
    if (conflict->kind == CONFLICT_RACE)
        add_alias(ctx, finding, conflict, second, first);
    if (finding->message)
        return NULL;
    finding->variant = stable_variant(ctx, conflict, second);
    finding->verdict = verdict;
    finding->routine = is_frameworks_upkeep(ctx, conflict) ? "a framework's own bookkeeping" : NULL;
    finding->edge = (struct finding_edge){EDGE_MISSING, operation_of(ctx, &conflict->earlier),
                                          operation_of(ctx, &conflict->later)};
    if (conflict->search || conflict_has_mpi(conflict) || model_is_exact(ctx->model, keyed.process->id))
        finding->place_pair = hash_text(hash_text(conflict->kind, order < 0 ? first_place : second_place),
                                        order < 0 ? second_place : first_place);
    return finding;
}

void conflict_set_message(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict,
                          const char *before, const char *after)
{
    const char *bytes = name_of_bytes(ctx, conflict);
    finding->message = format_text(ctx, "%s %s%s", before, bytes, after);
    if (strlen(finding->message) <= LONGEST_HEADLINE)
        return;
    const char *owner = strstr(bytes, " at offset ") ? strstr(bytes, " of a") : NULL;
    finding->message = format_text(ctx, "%s %.*s%s", before, (int)(owner ? owner - bytes : INT_MAX), bytes, after);
    if (strlen(finding->message) > LONGEST_HEADLINE)
        finding->message = format_text(ctx, "%s %s%s", before,
                                       tensor_of_conflict(ctx, conflict).end ? "a tensor" : "memory", after);
    arrput(finding->details, format_text(ctx, "this concerns %s", bytes));
}

void conflict_add_side(struct rule_context *ctx, struct finding *finding, const struct side *side, const char *role,
                       const char *verb)
{
    static const char *const roles[] = {[DIRECTION_UNKNOWN] = "use",
                                        [DIRECTION_READ] = "read",
                                        [DIRECTION_WRITE] = "write",
                                        [DIRECTION_ATOMIC] = "write"};
    struct call origin = model_call(ctx->model, side->origin_id);
    origin.row.work_id = side->work_id;
    const char *where = "";
    if (side->stream_id)
        where = format_text(ctx, "%s on %s", side->origin_id != side->call_id ? ", in a graph launched" : "",
                            name_of_stream(ctx, side->stream_id));
    const char *name = name_of_work(ctx, side),
               *module = stack_module(ctx->arena, model_stack(ctx->model, side->stack_id)), *operand = "";
    if (side->has_contract) {
        struct call library_call = model_describe(ctx->model, model_library_call(ctx->model, origin.row.parent_id));
        const char *owner = side->function || side->is_mpi ? name : model_call_name(ctx->model, &library_call);
        operand = strcmp(owner, name) != 0 ? format_text(ctx, " as %s's operand `%s`", owner, side->name)
                                           : format_text(ctx, " as its operand `%s`", side->name);
    }
    finding_add_site(ctx, finding, role ? role : roles[side->direction], &origin,
                     format_text(ctx, "%s%s %s it%s%s", name, module ? format_text(ctx, " (%s)", module) : "",
                                 verb ? verb : verb_of(side), operand, where));
    if (origin.row.id)
        arrlast(finding->sites).operation = operation_of(ctx, side);
}

void conflict_add_host_side(struct rule_context *ctx, struct finding *finding, const struct side *access)
{
    static const char *const roles[] = {
        [DIRECTION_UNKNOWN] = "use", [DIRECTION_READ] = "read", [DIRECTION_WRITE] = "write"};
    struct call call = model_call(ctx->model, access->call_id);
    finding_add_site(ctx, finding, roles[access->direction], &call,
                     format_text(ctx, "the CPU %s it", verb_of(access)));
    if (call.row.id)
        arrlast(finding->sites).call = NULL;
}

static bool is_unsure_kernel(const struct side *side)
{
    return side->certainty != MUST_TOUCH && !side->has_contract;
}

static bool is_unsure_transfer(const struct side *side)
{
    return side->certainty != MUST_TOUCH && side->source == FROM_TRANSFER && !side->has_contract;
}

static const char *weakness_of(const struct conflict *conflict, enum verdict verdict)
{
    if (conflict->kind == CONFLICT_EARLY_REUSE)
        return "the two need not use the same bytes of it";
    if (conflict->search == SEARCH_NOT_FOUND)
        return "the threads that were run on the CPU share no byte, but the launch is too large to run them all";
    if (conflict->search == SEARCH_UNDECIDED)
        return "some addresses depend on data that a kernel loads, or on a tensor map; --exact may prove or clear "
               "it";
    if (conflict->search == SEARCH_MAY_MEET)
        return "both can reach this byte, but an access depends on loaded data, is volatile, or is in a kernel "
               "that "
               "polls; --exact may prove or clear it";
    if (is_unsure_transfer(&conflict->earlier) || is_unsure_transfer(&conflict->later))
        return "the size of a decompression's output is known only once it has run";
    if (!is_unsure_kernel(&conflict->earlier) && !is_unsure_kernel(&conflict->later) &&
        (conflict->earlier.has_contract || conflict->later.has_contract))
        return "the library call is given these bytes, but need not use them all";
    if (verdict != VERDICT_UNPROVABLE)
        return "a kernel's arguments show what it could touch, not what it did; --exact proves or clears it";
    if (conflict->earlier.certainty >= TOUCHES_SOME && conflict->later.certainty >= TOUCHES_SOME)
        return "only the bounds of a kernel's accesses are known, and it may have skipped these bytes";
    return "a kernel moves data by tensor map or was not watched, so only its arguments show what it could touch";
}

static void add_witness(struct rule_context *ctx, struct finding *finding, const struct side *side)
{
    if (side->has_witness)
        arrput(finding->details, format_text(ctx, "%s of %s %s that byte", name_of_thread(ctx, side),
                                             name_of_work(ctx, side), verb_of(side)));
}

/* Many take every copy without Async in its name to be complete when it returns. */
static void add_early_return(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict)
{
    struct call call = model_call(ctx->model, conflict->earlier.call_id);
    if (conflict->later.is_mpi && call.row.id && call.api->action == ACTION_COPY && !call.api->asynchronous)
        arrput(finding->details, format_text(ctx, "%s can return before the data is on the device",
                                             model_call_name(ctx->model, &call)));
}

void conflict_add_background(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict)
{
    struct call declared = model_call(ctx->model, conflict->suballocation_id);
    struct call ordered =
        model_call(ctx->model, conflict->saved_by_id ? conflict->saved_by_id : conflict->last_order_id);
    bool in_one_launch = conflict->earlier.call_id == conflict->later.call_id;
    struct tensor tensor = tensor_of_conflict(ctx, conflict);
    if (declared.row.id)
        finding_add_site(ctx, finding, "created", &declared, "the sub-allocation was declared here");
    else if (tensor.end)
        arrput(finding->sites, site_of_stack(ctx, "created", tensor.stack_id, "the tensor was allocated here"));
    else if (conflict->kind != CONFLICT_EARLY_USE &&
             model_object(ctx->model, conflict->allocation_id)->variant != VARIANT_GLOBAL &&
             !variable_of_conflict(conflict))
        finding_add_creation(ctx, finding, model_object(ctx->model, conflict->allocation_id));
    if (conflict->saved_by_id)
        finding_add_site(ctx, finding, "wait", &ordered, "the driver happens to wait here");
    else if (ordered.row.id && !in_one_launch && !conflict->earlier.is_mpi)
        finding_add_site(ctx, finding, "ordered", &ordered, "the two were last ordered here");
    else if (!in_one_launch && conflict->kind != CONFLICT_LATE_USE && !conflict->is_early)
        arrput(finding->details, "nothing had ordered the two before");
    if (conflict->spans_mappings)
        arrput(finding->details, "the two use different mappings of the same physical memory");
    add_early_return(ctx, finding, conflict);
    add_witness(ctx, finding, &conflict->later);
    add_witness(ctx, finding, &conflict->earlier);
    if (conflict->doubt)
        arrput(finding->details, format_text(ctx, "not proven: %s", conflict->doubt));
    else if (!is_proven(conflict) && !conflict->saved_by_id)
        arrput(finding->details, format_text(ctx, "not proven: %s", weakness_of(conflict, finding->verdict)));
}
