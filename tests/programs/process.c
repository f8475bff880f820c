/* Threads, children and ends of every kind. */
#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

enum {
    THREADS = 8,
    ROUNDS = 500
};

static CUdeviceptr set_memory(int times)
{
    use_device(0);
    CUdeviceptr buffer = device_buffer();
    for (int i = 0; i < times; i++)
        CHECK(cuMemsetD8Async(buffer, i, BYTES, NULL));
    return buffer;
}

static void clean(void)
{
    CHECK(cuMemFree(set_memory(10)));
}

static void long_run(void)
{
    CHECK(cuMemFree(set_memory(200000)));
}

static void no_cuda(void)
{
    REQUIRE(!dlsym(RTLD_DEFAULT, "no_such_function"));
}

static void *churn(void *context)
{
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; i < ROUNDS; i++) {
        CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
        CUevent event = new_event();
        CUdeviceptr buffer = device_buffer();
        CHECK(cuMemsetD8Async(buffer, 0, BYTES, stream));
        CHECK(cuEventRecord(event, stream));
        CHECK(cuStreamWaitEvent(CU_STREAM_PER_THREAD, event, 0));
        CHECK(cuEventSynchronize(event));
        CHECK(cuMemFree(buffer));
        CHECK(cuEventDestroy(event));
        CHECK(cuStreamDestroy(stream));
    }
    return NULL;
}

/* The threads take over one another's handles and addresses as fast as they can. */
static void threads(void)
{
    CUcontext context = use_device(0);
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&all[i], NULL, churn, context));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(all[i], NULL));
}

static volatile sig_atomic_t child_signals;

static void count_child_signal(int number)
{
    child_signals += number == SIGCHLD;
}

static void undisturbed(void)
{
    sigset_t mask;
    signal(SIGCHLD, count_child_signal);
    CUdeviceptr buffer = set_memory(1);
    for (int i = 0; i < 20000; i++) {
        errno = EDOM;
        CHECK(cuCtxGetCurrent(&(CUcontext){0}));
        CHECK(cuStreamWaitEvent(NULL, new_event(), 0));
        REQUIRE(errno == EDOM);
    }
    CHECK(cuMemFree(buffer));
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask));
    REQUIRE(wait(NULL) == -1 && errno == ECHILD && !child_signals && !sigismember(&mask, SIGTERM));
}

static void wait_for_success(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void children(void)
{
    CUdeviceptr buffer = set_memory(1);
    fflush(NULL);
    pid_t child = fork();
    if (!child)
        exit(0);
    wait_for_success(child);
    if (!(child = fork()))
        _exit(cuMemsetD8(buffer, 0, 1) == CUDA_SUCCESS);
    wait_for_success(child);
    if (!(child = fork()))
        _exit(chdir("/") || execl("/proc/self/exe", "process", "clean", NULL));
    wait_for_success(child);
    CHECK(cuMemFree(buffer));
}

struct tokens {
    CUipcMemHandle memory;
    CUipcEventHandle event;
};

/* The child is forked before either side uses CUDA. */
static void shares_memory(void)
{
    struct tokens tokens;
    CUdeviceptr buffer;
    CUevent event;
    int ends[2];
    CHECK(pipe(ends));
    pid_t child = fork();
    use_device(0);
    if (!child) {
        REQUIRE(read(ends[0], &tokens, sizeof tokens) == sizeof tokens);
        CHECK(cuIpcOpenMemHandle(&buffer, tokens.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
        CHECK(cuIpcOpenEventHandle(&event, tokens.event));
        CHECK(cuMemsetD8(buffer, 1, BYTES));
        CHECK(cuCtxSynchronize());
        CHECK(cuIpcCloseMemHandle(buffer));
        exit(0);
    }
    buffer = device_buffer();
    CHECK(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
    CHECK(cuIpcGetMemHandle(&tokens.memory, buffer));
    CHECK(cuIpcGetEventHandle(&tokens.event, event));
    REQUIRE(write(ends[1], &tokens, sizeof tokens) == sizeof tokens);
    wait_for_success(child);
}

static void closes_descriptors(void)
{
    set_memory(1);
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
    set_memory(50000);
}

static void exits_with_7(void)
{
    clean();
    exit(7);
}

static void killed(void)
{
    set_memory(10);
    raise(SIGKILL);
}

static void quick_exits(void)
{
    set_memory(10);
    _exit(0);
}

static void execs(void)
{
    set_memory(10);
    execl("/proc/self/exe", "process", "clean", NULL);
}

/* Runs until its standard input is closed. */
static void serves(void)
{
    CUdeviceptr buffer = set_memory(10);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        ;
    CHECK(cuMemFree(buffer));
}

static CUdeviceptr freed_at_exit;

__attribute__((destructor)) static void free_at_exit(void)
{
    if (freed_at_exit)
        cuMemFree(freed_at_exit);
}

static void frees_at_exit(void)
{
    freed_at_exit = set_memory(1);
}

static void exit_at_once(int number)
{
    exit(number != SIGALRM); // NOLINT(bugprone-signal-handler): programs do this.
}

static void exits_in_handler(void)
{
    freed_at_exit = set_memory(1);
    CHECK(LAUNCH(load_function("spin"), 1, NULL, &(uint64_t){1000000000}));
    signal(SIGALRM, exit_at_once);
    ualarm(100000, 0);
    CHECK(cuCtxSynchronize());
}

static int *_Atomic used_in_background;

static void *use_until_exit(void *unused)
{
    while (++*used_in_background)
        usleep(500);
    return unused;
}

static void pull_the_rug(int status, void *unused)
{
    (void)status, (void)unused;
    used_in_background = NULL;
}

/* Without the shim, the process is gone long before the thread wakes. */
static void races_with_exit(void)
{
    pthread_t thread;
    used_in_background = calloc(1, sizeof(int));
    on_exit(pull_the_rug, NULL);
    clean();
    CHECK(pthread_create(&thread, NULL, use_until_exit, NULL));
}

static void reaps_orphans(void)
{
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    clean();
    REQUIRE(wait(NULL) == -1);
}

/* Reads its own executable through the lowest descriptors, after closing them all. */
static void reuses_descriptors(void)
{
    set_memory(1);
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
    int files[4];
    for (int i = 0; i < 4; i++)
        files[i] = open("/proc/self/exe", O_RDONLY);
    CHECK(cuMemFree(set_memory(1)));
    for (int i = 0; i < 4; i++)
        REQUIRE(lseek(files[i], 0, SEEK_CUR) == 0);
}

static int profiled_memsets;
static __typeof__(&cuptiActivityGetNextRecord) next_record;

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(*size = 1 << 20);
    *most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; next_record(buffer, used, &record) == CUPTI_SUCCESS;)
        profiled_memsets += record->kind == CUPTI_ACTIVITY_KIND_MEMSET;
    free(buffer);
}

static void CUPTIAPI ignore_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

static void *open_cupti(void)
{
    void *cupti = dlopen("libcupti.so.13", RTLD_NOW);
    REQUIRE(cupti);
    return cupti;
}

static void own_profiler(void)
{
#define CUPTI(name) ((__typeof__(&(name)))dlsym(cupti, #name))
    set_memory(3);
    CHECK(cuCtxSynchronize());
    void *cupti = open_cupti();
    next_record = CUPTI(cuptiActivityGetNextRecord);
    CHECK(CUPTI(cuptiSubscribe)(&(CUpti_SubscriberHandle){0}, ignore_call, NULL));
    CHECK(CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, take_buffer));
    CHECK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMSET));
    set_memory(5);
    CHECK(cuCtxSynchronize());
    CHECK(CUPTI(cuptiActivityFlushAll)(0));
    EXPECT(profiled_memsets, 5);
}

static void subscribe(void)
{
    void *cupti = open_cupti();
    printf("subscribed with %d\n", CUPTI(cuptiSubscribe)(&(CUpti_SubscriberHandle){0}, ignore_call, NULL));
    fflush(stdout);
}

static void subscribes_at_exit(void)
{
    atexit(subscribe);
    set_memory(3);
}

static void subscribes_in_child(void)
{
    set_memory(3);
    if (!fork()) {
        subscribe();
        _exit(0);
    }
    wait(NULL);
}

static void subscribes_deeply_bound(void)
{
    set_memory(3);
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_DEEPBIND | (getenv("LAZY") ? RTLD_LAZY : RTLD_NOW));
    REQUIRE(plugin);
    printf("subscribed with %d\n", ((int (*)(void))dlsym(plugin, "plugin_subscribe"))());
}

static void *enable_memsets(void *cupti)
{
    CHECK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMSET));
    return NULL;
}

/* The other thread has our records to flush, which takes longer than the pause. */
static void subscribes_beside_another_thread(void)
{
    set_memory(3000);
    pthread_t other;
    REQUIRE(!pthread_create(&other, NULL, enable_memsets, open_cupti()));
    usleep(100);
    subscribe();
    pthread_join(other, NULL);
}

static void graph_after_own_profiler(void)
{
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr buffer = device_buffer();
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemsetD8Async(buffer, 0, BYTES, stream));
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, stream) || cuStreamSynchronize(stream));
    void *cupti = open_cupti();
    CHECK(CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, take_buffer));
    CHECK(CUPTI(cuptiFinalize)());
    CHECK(cuGraphLaunch(exec, stream) || cuStreamSynchronize(stream));
}

/* Only for a build with AddressSanitizer. */
static void overflows(void)
{
    clean();
    volatile size_t size = 8;
    volatile char *bytes = malloc(size);
    bytes[size] = 1;
    free((void *)bytes);
}

MAIN(SCENARIO(clean), SCENARIO(long_run), SCENARIO(no_cuda), SCENARIO(threads), SCENARIO(undisturbed),
     SCENARIO(children), SCENARIO(shares_memory), SCENARIO(closes_descriptors), SCENARIO(exits_with_7),
     SCENARIO(killed), SCENARIO(quick_exits), SCENARIO(execs), SCENARIO(serves), SCENARIO(frees_at_exit),
     SCENARIO(exits_in_handler), SCENARIO(races_with_exit), SCENARIO(reaps_orphans), SCENARIO(reuses_descriptors),
     SCENARIO(own_profiler), SCENARIO(subscribes_at_exit), SCENARIO(subscribes_in_child),
     SCENARIO(subscribes_deeply_bound), SCENARIO(subscribes_beside_another_thread),
     SCENARIO(graph_after_own_profiler), SCENARIO(overflows))
