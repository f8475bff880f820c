#include "shim/modes/exact/readback.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

#include "shim/core/own_thread.h"
#include "shim/core/session.h"
#include "shim/modes/exact/extents.h"
#include "shim/modes/exact/ledgers.h"

enum {
    PATIENCE_MS = 1000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the buffers, and the reading of accounts. */
static struct find finds[MOST_FINDS];
static struct extent extents[MOST_FINDS];
static bool is_over;
static sem_t has_work;
static atomic_bool is_asleep;

static void emit_observation(const struct pending *launch, uint32_t node, unsigned flags, size_t count)
{
    struct observed_record *record = emit_reserve(sizeof *record, count * sizeof *extents);
    if (!record)
        return;
    *record = (struct observed_record){launch->ticket, launch->nodes[node].key, node,
                                       flags | (launch->nodes[node].is_partial ? OBSERVED_PARTLY : 0)};
    memcpy((char *)record + BODY_BYTES(sizeof *record), extents, count * sizeof *extents);
    emit_commit(RECORD_OBSERVED, sizeof *record, count * sizeof *extents);
}

static int by_node(const void *left, const void *right)
{
    return ((const struct find *)left)->node - ((const struct find *)right)->node;
}

static int by_number(const void *left, const void *right)
{
    return ((const struct node_note *)left)->number - ((const struct node_note *)right)->number;
}

/* Sorts both lists. Returns whether each find is of exactly one node: one given to the wrong node could be a false
 * error. */
static bool pair_with_nodes(const struct pending *launch, size_t count)
{
    const struct node_note *nodes = launch->nodes;
    for (size_t i = 0; i < count && launch->node_count == 1 && !nodes->key; i++)
        finds[i].node = nodes->number;
    if (launch->is_garbled || !nodes->key)
        return !launch->is_garbled && launch->node_count == 1;
    qsort(finds, count, sizeof *finds, by_node);
    qsort(launch->nodes, launch->node_count, sizeof *nodes, by_number);
    size_t paired = 0;
    for (uint32_t node = 0; node < launch->node_count; node++) {
        if (node && nodes[node].number == nodes[node - 1].number)
            return false;
        while (paired < count && finds[paired].node == nodes[node].number)
            paired++;
    }
    return paired == count;
}

static void emit_launch(const struct pending *launch, size_t count, unsigned flags)
{
    if (!launch->node_count || !pair_with_nodes(launch, count))
        return;
    const struct find *find = finds;
    for (uint32_t node = 0; node < launch->node_count; node++) {
        size_t own = 0;
        for (; find < finds + count && find->node == launch->nodes[node].number; find++)
            extents[own++] = extent_of(find);
        if (flags & OBSERVED_UNFINISHED ? own || !node : launch->nodes[node].is_watched)
            emit_observation(launch, node, flags, extents_merge(extents, own));
    }
}

/* Returns whether harvests are still to come. */
static bool read_account(struct account *account)
{
    struct mailbox *mailbox = account->mailbox;
    for (; mailbox && account->read < account->queued; account->read++) {
        uint64_t *place = &mailbox->receipts[account->read % MOST_PENDING];
        uint64_t receipt = __atomic_load_n(place, __ATOMIC_ACQUIRE), taken = mailbox->taken;
        if (!receipt)
            return true;
        size_t count = 0;
        while (taken < receipt >> RECEIPT_SHIFT && count < MOST_FINDS)
            finds[count++] = mailbox->finds[taken++ % MAILBOX_FINDS];
        *place = 0;
        __atomic_store_n(&mailbox->taken, taken, __ATOMIC_RELEASE);
        const struct pending *launch = &account->pending[account->read % MOST_PENDING];
        emit_launch(launch, count, receipt & RECEIPT_PARTIAL ? OBSERVED_PARTLY : 0);
        if (receipt & RECEIPT_TOO_SLOW)
            emit_gap(
                GAP_PARTLY_WATCHED, 1,
                "--exact watched only the first second of a slow kernel or graph; the rest is judged as in the "
                "default mode");
        free(launch->nodes);
    }
    return false;
}

static bool read_accounts(void)
{
    bool more = false;
    for (size_t i = 0; i < MOST_LEDGERS && accounts[i] && !is_over; i++)
        more |= read_account(accounts[i]);
    return more;
}

static bool read_ready(void)
{
    pthread_mutex_lock(&lock);
    bool more = read_accounts();
    pthread_mutex_unlock(&lock);
    return more;
}

void readback_now(void)
{
    read_ready();
}

static void *keep_reading(void *unused)
{
    pthread_setname_np(pthread_self(), "cuaudit-exact");
    while (thread_ready()) {
        sleep_ms(1);
        if (read_ready())
            continue;
        is_asleep = true;
        if (!read_ready())
            sem_wait(&has_work);
        is_asleep = false;
    }
    return unused;
}

static void start_reader(void)
{
    sem_init(&has_work, 0, 0);
    pthread_t reader;
    if (own_thread_start(&reader, keep_reading))
        pthread_detach(reader);
}

void readback_expect(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_reader);
    if (atomic_exchange(&is_asleep, false))
        sem_post(&has_work);
}

static void emit_attempts(const struct account *account)
{
    size_t count = 0;
    const struct attempt *attempts = account->mailbox->attempts;
    for (const struct attempt *attempt = attempts; attempt <= attempts + ATTEMPT_SLOTS; attempt++)
        if (attempt->serial == (uint32_t)(account->read + 1))
            finds[count++] = (struct find){attempt->address, 1 << attempt->size_shift % 8, 0, 1,
                                           attempt->node,    attempt->kind % KIND_POLL};
    emit_launch(&account->pending[account->read % MOST_PENDING], count, OBSERVED_UNFINISHED);
}

void readback_after_fault(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MOST_LEDGERS && accounts[i] && !is_over; i++)
        if (read_account(accounts[i]))
            emit_attempts(accounts[i]);
    is_over = true;
    pthread_mutex_unlock(&lock);
}

static void await_harvests(void)
{
    for (int waited_ms = 0; read_ready() && waited_ms < PATIENCE_MS; waited_ms++)
        sleep_ms(1);
}

void readback_context_ending(CUcontext context)
{
    await_harvests();
    pthread_mutex_lock(&lock);
    ledgers_context_ending(context);
    pthread_mutex_unlock(&lock);
}

void readback_finish(void)
{
    await_harvests();
    pthread_mutex_lock(&lock);
    is_over = true;
    pthread_mutex_unlock(&lock);
}
