#include "findings/wording/streams.h"

#include "base/hash.h"
#include "cuda/ordering.h"
#include "trace/queries/objects.h"

static uint64_t line_of(struct model *model, int64_t call_id)
{
    struct call call = model_call(model, call_id);
    return hash_number(model_site_key(model, &call), call.process->id);
}

static void count_by_line(struct stream_places *places, struct model *model)
{
    struct number_entry *count_of_line = NULL;
    for (ptrdiff_t i = 0; i < hmlen(places->of_stream); i++) {
        struct stream_place *place = &places->of_stream[i].value;
        uint64_t line = line_of(model, place->call_id);
        place->ordinal = hmget(count_of_line, line) + 1;
        hmput(count_of_line, line, place->ordinal);
    }
    for (ptrdiff_t i = 0; i < hmlen(places->of_stream); i++)
        places->of_stream[i].value.count = hmget(count_of_line, line_of(model, places->of_stream[i].value.call_id));
    hmfree(count_of_line);
}

/* A framework makes a whole pool of streams at the line that asks for the first, and hands them out unseen. */
static void read_places(struct stream_places *places, struct model *model)
{
    struct number_entry *first_use = NULL;
    cursor_each(struct stream_use, use, uses_of_created_streams(model_store(model)))
        if (!hmget(first_use, use.stream_id))
            hmput(first_use, use.stream_id, use.call_id);
    cursor_each(int64_t, id, streams_made_by_calls(model_store(model)))
        hmput(places->of_stream, id, (struct stream_place){model_object(model, id)->created_call_id});
    count_by_line(places, model);
    for (ptrdiff_t i = 0; i < hmlen(places->of_stream); i++) {
        struct stream_place *place = &places->of_stream[i].value;
        struct call creation = model_call(model, place->call_id);
        if (model_made_by_library(model, &creation) && (place->count > 1 || !model_asked_by_user(model, &creation)))
            place->call_id = hmget(first_use, places->of_stream[i].key);
    }
    count_by_line(places, model);
    hmfree(first_use);
    places->are_read = true;
}

void stream_places_free(struct stream_places *places)
{
    hmfree(places->of_stream);
}

const char *name_of_stream(struct rule_context *ctx, int64_t stream_id)
{
    const struct object_row *stream = model_object(ctx->model, stream_id);
    if (stream->name)
        return format_text(ctx, "stream \"%s\"", stream->name);
    if (stream->variant == VARIANT_LEGACY || stream->variant == VARIANT_PER_THREAD)
        return format_text(ctx, "the %s stream%s", stream->variant == VARIANT_LEGACY ? "default" : "per-thread",
                           stream->device ? format_text(ctx, " of device %" PRId64, stream->device) : "");
    if (!ctx->stream_places->are_read)
        read_places(ctx->stream_places, ctx->model);
    struct stream_place place = hmget(ctx->stream_places->of_stream, stream_id);
    const struct frame *site =
        stack_site(model_stack(ctx->model, model_call(ctx->model, place.call_id).row.stack_id));
    bool has_line = site && site->at.file && site->at.line;
    /* That tells the author of CUDA code why the default stream does not wait for it. */
    const char *kind = stream_kind_of(VARIANT_CREATED, stream->flags) == STREAM_NON_BLOCKING &&
                               !(has_line && frame_is_python(site))
                           ? "non-blocking stream"
                           : "stream";
    if (!has_line)
        return format_text(ctx, "%s #%" PRId64, kind, stream->id);
    const char *line =
        format_text(ctx, "%s at %s:%" PRId64, place.call_id == stream->created_call_id ? "made" : "first used",
                    path_base(site->at.file), site->at.line);
    return place.count > 1 ? format_text(ctx, "%s %" PRId64 " of those %s", kind, place.ordinal, line)
                           : format_text(ctx, "the %s %s", kind, line);
}
