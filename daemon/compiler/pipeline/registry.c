#include "daemon/compiler/pipeline/registry.h"

/* clang-format off */
#define LANGUAGES(ROW)                                                                             \
    ROW(JITC_LANGUAGE_OPENCL, opencl_frontend)                                                     \
    ROW(JITC_LANGUAGE_CUDA, cuda_frontend)                                                         \
    ROW(JITC_LANGUAGE_HIP, hip_frontend)                                                           \
    ROW(JITC_LANGUAGE_LLVM, llvm_frontend)                                                         \
    ROW(JITC_LANGUAGE_SPIRV, spirv_frontend)                                                       \
    ROW(JITC_LANGUAGE_GLSL, glsl_frontend)                                                         \
    ROW(JITC_LANGUAGE_HLSL, hlsl_frontend)                                                         \
    ROW(JITC_LANGUAGE_LINK, link_frontend)
#define TARGETS(ROW) ROW(amd_backend) ROW(nvidia_backend) ROW(host_backend) ROW(spirv_backend)
/* clang-format on */

#define DECLARE_FRONTEND(language, name) extern const struct frontend name;
#define DECLARE_BACKEND(name) extern const struct backend name;
LANGUAGES(DECLARE_FRONTEND)
TARGETS(DECLARE_BACKEND)

#define LIST_FRONTEND(language, name) [language] = &name,
#define LIST_BACKEND(name) &name,
static const struct frontend *const frontends[] = { LANGUAGES(LIST_FRONTEND) };
static const struct backend *const backends[] = { TARGETS(LIST_BACKEND) };

static struct backend_info infos[COUNT_OF(backends)];

void registry_load(struct inventory *inventory)
{
    inventory->places = places_find(&inventory->arena);
    hasher_init(&inventory->identity);
    inventory_add_process(inventory);
    for (size_t i = 0; i < COUNT_OF(frontends); i++)
        if (frontends[i]->load)
            frontends[i]->load(inventory);

    struct hasher common = inventory->identity;
    inventory->toolchain.backends = infos;
    inventory->toolchain.backend_count = COUNT_OF(infos);
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        inventory->backend = &infos[i];
        inventory->backend->name = backends[i]->name;
        inventory->identity = common;
        hasher_add_string(&inventory->identity, backends[i]->name);
        backends[i]->load(inventory);
        inventory->backend->identity = hasher_finish(&inventory->identity);
    }
}

const struct frontend *registry_frontend(uint32_t language)
{
    return language < COUNT_OF(frontends) ? frontends[language] : NULL;
}

const struct backend *registry_backend(const char *target)
{
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (backends[i]->claims(target))
            return backends[i];
    return NULL;
}

struct digest registry_identity(const struct backend *backend)
{
    size_t i = 0;
    while (infos[i].name != backend->name)
        i++;
    return infos[i].identity;
}
