/* arrays.c - arrays, and the opaque objects that refer to memory: textures and tensor maps. */
#include "driver.h"

#include <sys/mman.h>

enum {
    MAX_ARRAY_EXTENT = 1 << 17
};

static void array_destroy(void *object)
{
    struct array *array = object;
    munmap(array->data, array->pitch * array->rows * array->layers);
}

struct table arrays = {.noun = "array", .object_size = sizeof(struct array), .destroy = array_destroy};
static struct table textures = {.noun = "texture"};

static size_t channel_size(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static CUresult create(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    REQUIRE_ARGUMENT(out && shape && shape->Width > 0 && channel_size(shape->Format));
    REQUIRE_ARGUMENT(shape->NumChannels == 1 || shape->NumChannels == 2 || shape->NumChannels == 4);
    REQUIRE_ARGUMENT(later(shape->Width, later(shape->Height, shape->Depth)) <= MAX_ARRAY_EXTENT);
    struct array array = {
        .shape = *shape,
        .context = this_call->context->root,
        .pitch = shape->Width * shape->NumChannels * channel_size(shape->Format),
        .rows = later(shape->Height, 1),
        .layers = later(shape->Depth, 1),
    };
    size_t size = array.pitch * array.rows * array.layers;
    array.data = size <= device_free_bytes(array.context->device) ? map_pages(size) : NULL;
    REQUIRE(array.data, OUT_OF_MEMORY, "There is no room for an array of %zu bytes", size);
    return GIVE(out, memcpy(table_new(&arrays, array.context), &array, sizeof(array)));
}

ENTRY(cuArray3DCreate_v2, NEEDS_CONTEXT | UNSAFE_IN_CAPTURE, (CUarray * out, const CUDA_ARRAY3D_DESCRIPTOR *shape),
      create(out, shape));

CUresult cuArrayCreate_v2(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    ENTER(NEEDS_CONTEXT | UNSAFE_IN_CAPTURE);
    REQUIRE_ARGUMENT(shape);
    return create(out,
                  &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0, shape->Format, shape->NumChannels, 0});
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *out, CUarray handle)
{
    ENTER(NEEDS_HEALTH);
    FIND(array, array, arrays, handle);
    return GIVE(out, array->shape);
}

CUresult cuArrayDestroy(CUarray handle)
{
    ENTER(NEEDS_HEALTH | UNSAFE_IN_CAPTURE);
    FIND(array, array, arrays, handle);
    table_free(&arrays, array);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject *out, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling,
                           const CUDA_RESOURCE_VIEW_DESC *view UNUSED)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_ARGUMENT(resource && sampling);
    bool known = (resource->resType == CU_RESOURCE_TYPE_ARRAY && table_find(&arrays, resource->res.array.hArray)) ||
                 (resource->resType == CU_RESOURCE_TYPE_LINEAR && region_at(resource->res.linear.devPtr)) ||
                 (resource->resType == CU_RESOURCE_TYPE_PITCH2D && region_at(resource->res.pitch2D.devPtr));
    REQUIRE(known, INVALID_VALUE, "The texture's memory is unknown");
    return GIVE(out, (uintptr_t)table_new(&textures, call.context->root));
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    FIND(texture, texture, textures, handle);
    table_free(&textures, texture);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type UNUSED, cuuint32_t rank, void *address,
                                const cuuint64_t *extents, const cuuint64_t *strides UNUSED, const cuuint32_t *box,
                                const cuuint32_t *steps, CUtensorMapInterleave interleave UNUSED,
                                CUtensorMapSwizzle swizzle UNUSED, CUtensorMapL2promotion promotion UNUSED,
                                CUtensorMapFloatOOBfill padding UNUSED)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_ARGUMENT(map && rank >= 1 && rank <= 5 && address && (uintptr_t)address % 16 == 0 && extents && box &&
                     steps);
    memset(map, 0, sizeof(*map));
    memcpy(map, &address, sizeof(address));
    return CUDA_SUCCESS;
}
