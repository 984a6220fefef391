/* clang turns these builtins into the signed instructions. The system's scope includes a block's. */
#pragma once

#define __JITC_UNSIGNED(name, p, v) __atomic_fetch_##name(p, v, __ATOMIC_RELAXED)
#define __nvvm_atom_cta_max_gen_ui(p, v) __JITC_UNSIGNED(max, p, v)
#define __nvvm_atom_cta_min_gen_ui(p, v) __JITC_UNSIGNED(min, p, v)
#define __nvvm_atom_sys_max_gen_ui(p, v) __JITC_UNSIGNED(max, p, v)
#define __nvvm_atom_sys_min_gen_ui(p, v) __JITC_UNSIGNED(min, p, v)
#define __nvvm_atom_cta_max_gen_ull(p, v) __JITC_UNSIGNED(max, p, v)
#define __nvvm_atom_cta_min_gen_ull(p, v) __JITC_UNSIGNED(min, p, v)
#define __nvvm_atom_sys_max_gen_ull(p, v) __JITC_UNSIGNED(max, p, v)
#define __nvvm_atom_sys_min_gen_ull(p, v) __JITC_UNSIGNED(min, p, v)
