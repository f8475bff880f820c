#include "shim/stacks/python/frames.h"

#include <unistd.h>

#include "base/hash.h"
#include "shim/core/thread.h"

enum {
    MAX_PYTHON_FRAMES = 512,
    MAX_NAME_BYTES = 256,
    LONGEST_FRAME = sizeof(struct python_frame_head) + MAX_NAME_BYTES + PATH_MAX,
    MAX_TAIL_BYTES = 96 * 1024
};

struct step {
    const void *frame, *code;
    ptrdiff_t offset; /* Of the instruction in progress. */
};

/* A traceback leaves out a frame that has not reached its first line. */
static inline bool has_started(const struct python_layout *layout, const struct step *step)
{
    if (layout->code_first_traceable == PYTHON_ABSENT)
        return !code_is_trampoline(layout, step->code);
    return step->offset >=
               PYTHON_INSTRUCTION_BYTES * (ptrdiff_t)PYTHON_FIELD(int, step->code, layout->code_first_traceable) ||
           PYTHON_FIELD(char, step->frame, layout->frame_owner) == PYTHON_OWNED_BY_GENERATOR;
}

static inline bool is_code(const struct python_layout *layout, const void *object)
{
    return !layout->code_type ||
           (object && PYTHON_FIELD(const void *, object, layout->header_size + PYTHON_TYPE) == layout->code_type);
}

/* Takes the next frame that a traceback would show. Returns false if there is none. */
static inline bool take_step(struct python_stack *stack, struct step *step)
{
    const struct python_layout *layout = stack->layout;
    while (stack->frame) {
        const void *frame = step->frame = stack->frame;
        stack->frame = PYTHON_FIELD(const void *, frame, layout->frame_previous);
        if (frame_is_on_c_stack(layout, frame) || !is_code(layout, step->code = frame_code(layout, frame)))
            continue;
        if (layout->minor == 10) {
            step->offset =
                PYTHON_INSTRUCTION_BYTES * (ptrdiff_t)PYTHON_FIELD(int, frame, layout->frame_instruction);
            return true;
        }
        step->offset = code_offset_in(layout, step->code, frame);
        if (has_started(layout, step))
            return true;
    }
    return false;
}

/* Whether native code called the frame, so that it is the outermost in one run of the interpreter's loop. */
static bool is_entry(const struct python_layout *layout, const void *frame)
{
    if (layout->minor == 10)
        return true;
    if (layout->frame_is_entry != PYTHON_ABSENT)
        return PYTHON_FIELD(char, frame, layout->frame_is_entry);
    const void *caller = PYTHON_FIELD(const void *, frame, layout->frame_previous);
    return !caller || frame_is_on_c_stack(layout, caller);
}

/* Below the first frame that shows, it takes those too that have not started. That only tells more stacks apart. */
uint64_t python_stack_key(struct python_stack stack)
{
    const struct python_layout *layout = stack.layout;
    struct step first;
    if (!take_step(&stack, &first))
        return 0;
    uint64_t key = 0;
    const void *frame = first.frame;
    for (int count = 0; frame && count < 2 * MAX_PYTHON_FRAMES; count++) {
        const void *code = frame_is_on_c_stack(layout, frame) ? NULL : frame_code(layout, frame);
        if (code && is_code(layout, code)) {
            uint64_t instruction = layout->minor == 10 ? PYTHON_FIELD(uint32_t, frame, layout->frame_instruction)
                                                       : PYTHON_FIELD(uintptr_t, frame, layout->frame_instruction);
            uint64_t identity = code_is_trampoline(layout, code) ? 0 : code_identity(layout, code);
            key = hash_pair(key + instruction, hash_pair((uintptr_t)code, identity));
        }
        frame = PYTHON_FIELD(const void *, frame, layout->frame_previous);
    }
    return key;
}

bool python_writer_begin(struct python_stack_writer *writer, uint64_t key, size_t text_bytes)
{
    size_t room = PATH_MAX + LONGEST_FRAME + text_bytes;
    room = room < MAX_TAIL_BYTES ? room : MAX_TAIL_BYTES;
    struct python_stack_record *record = emit_reserve(sizeof *record, room);
    if (!record)
        return false;
    *record = (struct python_stack_record){.key = key};
    char *tail = (char *)(record + 1);
    if (!getcwd(tail, PATH_MAX))
        *tail = '\0';
    *writer = (struct python_stack_writer){record, tail + strlen(tail) + 1, tail + room};
    return true;
}

void python_writer_add(struct python_stack_writer *writer, const struct python_layout *layout, const void *code,
                       ptrdiff_t offset, bool is_entry)
{
    if (writer->end - writer->next < LONGEST_FRAME)
        return;
    struct python_frame_head head = {code_line(layout, code, offset), is_entry};
    writer->next = mempcpy(writer->next, &head, sizeof head);
    writer->next = python_text_encode(code_name(layout, code), writer->next, MAX_NAME_BYTES);
    writer->next = python_text_encode(code_file(layout, code), writer->next, PATH_MAX);
    writer->record->count++;
}

void python_writer_commit(struct python_stack_writer *writer)
{
    emit_commit(RECORD_PYTHON_STACK, sizeof *writer->record, writer->next - (char *)(writer->record + 1));
}

/* No less than the frames take as they are sent. Reserving the limit would waste much of a chunk. */
static size_t text_bound(struct python_stack stack)
{
    size_t bytes = 0;
    struct step step;
    for (int count = 0; count < MAX_PYTHON_FRAMES && take_step(&stack, &step); count++) {
        size_t characters = code_name(stack.layout, step.code).length + code_file(stack.layout, step.code).length;
        bytes += sizeof(struct python_frame_head) + sizeof(uint32_t) * characters + 2;
    }
    return bytes;
}

void python_stack_send(struct python_stack stack, uint64_t key)
{
    struct python_stack_writer writer;
    if (!python_writer_begin(&writer, key, text_bound(stack)))
        return;
    struct step step;
    for (int count = 0; count < MAX_PYTHON_FRAMES && take_step(&stack, &step); count++)
        python_writer_add(&writer, stack.layout, step.code, step.offset, is_entry(stack.layout, step.frame));
    python_writer_commit(&writer);
}

struct python_stack python_stack_from(struct python_stack stack, int depth,
                                      bool (*is_sought)(const struct python_layout *layout, const void *code))
{
    struct step step;
    while (depth-- > 0 && take_step(&stack, &step))
        if (is_sought(stack.layout, step.code))
            return (struct python_stack){stack.layout, step.frame};
    return (struct python_stack){0};
}
