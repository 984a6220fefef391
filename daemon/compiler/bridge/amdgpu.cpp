#include "daemon/compiler/bridge/bridge.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/TargetParser/TargetParser.h>

using namespace llvm;
using namespace llvm::AMDGPU;

/* LLVM's list also has names such as "fiji" for chips that it lists by number. */
static SmallVector<StringRef> canonical_names()
{
    SmallVector<StringRef> names;
    fillValidArchListAMDGCN(names);
    erase_if(names,
             [](StringRef name) { return getArchNameAMDGCN(parseArchAMDGCN(name)) != name; });
    return names;
}

bool bridge_get_amd_chip(size_t index, struct bridge_amd_chip *ret_chip)
{
    static const SmallVector<StringRef> names = canonical_names();
    if (index >= names.size())
        return false;

    GPUKind kind = parseArchAMDGCN(names[index]);
    unsigned features = getArchAttrAMDGCN(kind);
    ret_chip->name = names[index].data(); // NOLINT(bugprone-suspicious-stringview-data-usage)
    ret_chip->generation = getIsaVersion(names[index]).Major;
    ret_chip->is_generic = kind >= GK_AMDGCN_GENERIC_FIRST;
    ret_chip->has_wave32 = features & FEATURE_WAVE32;
    ret_chip->has_xnack = (features & FEATURE_XNACK) && !(features & FEATURE_XNACK_ALWAYS);
    ret_chip->has_sramecc = features & FEATURE_SRAMECC;
    ret_chip->has_fast_denormals =
        (features & FEATURE_FAST_FMA_F32) && (features & FEATURE_FAST_DENORMAL_F32);
    return true;
}
