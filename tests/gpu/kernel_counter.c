/* Counts a program's kernels with CUPTI alone, as the figure to hold a trace against. The driver loads it through
 * CUDA_INJECTION64_PATH. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define CUPTI(name) ((__typeof__(&(name)))dlsym(cupti, #name))

static void *cupti;
static atomic_long kernels;

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(*size = 1 << 20);
    *most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; CUPTI(cuptiActivityGetNextRecord)(buffer, used, &record) == CUPTI_SUCCESS;)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

static void print_count(void)
{
    CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    fprintf(stderr, "cupti_kernels=%ld\n", kernels);
}

int InitializeInjection(void)
{
    cupti = dlopen("libcupti.so.13", RTLD_NOW);
    return cupti && CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, take_buffer) == CUPTI_SUCCESS &&
           CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
           !atexit(print_count);
}
