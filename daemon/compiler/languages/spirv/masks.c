/* Hides from SPIRV-Tools what has no effect on code, since it may be newer than they are. A mask
 * changes words in place, and is taken off before the module is handed back. */
#include "daemon/compiler/languages/spirv/module.h"

#include <utlist.h>

#define NON_SEMANTIC "NonSemantic."

/* The operands of OpExtInst start at these words. */
enum { EXTENDED_SET = 3, EXTENDED_OPERANDS = 5 };

struct mask {
    uint32_t *word;
    uint32_t original;
    struct mask *next;
};

void mask_word(struct spirv *s, uint32_t *word, uint32_t value)
{
    struct mask *mask = NEW(s, struct mask, 1);

    mask->word = word;
    mask->original = *word;
    LL_PREPEND(s->masks, mask);
    *word = value;
}

void masks_remove(struct spirv *s)
{
    for (; s->masks; s->masks = s->masks->next)
        *s->masks->word = s->masks->original;
}

/* Under a name that SPIRV-Tools do not know, a set may have any instruction, with any ids. */
static bool rename_if_non_semantic(struct spirv *s, uint32_t *import)
{
    const size_t prefix_words = strlen(NON_SEMANTIC) / sizeof(uint32_t);
    uint32_t *name = import + 2;

    if (raw_size(import) <= 2 + prefix_words || import[1] >= s->bound ||
        memcmp(name, NON_SEMANTIC, strlen(NON_SEMANTIC)) != 0)
        return false;
    if (name[prefix_words] & 0xff)
        mask_word(s, &name[prefix_words], (name[prefix_words] & ~0xffU) | '_');
    return true;
}

/* The set's own id is declared early enough to stand for any other. */
static void remove_forward_references(struct spirv *s, uint32_t *instruction)
{
    mask_word(s, instruction, (*instruction & ~SpvOpCodeMask) | SpvOpExtInst);
    for (size_t i = EXTENDED_OPERANDS; i < raw_size(instruction); i++)
        mask_word(s, &instruction[i], instruction[EXTENDED_SET]);
}

bool mask_non_semantic(struct spirv *s)
{
    const struct mask *before = s->masks;
    bool *is_non_semantic = NEW(s, bool, s->bound + 1);

    RAW_FOREACH (s, at) {
        if (raw_opcode(at) == SpvOpExtInstImport && rename_if_non_semantic(s, at))
            is_non_semantic[at[1]] = true;
        if (raw_opcode(at) == OP_EXT_INST_WITH_FORWARD_REFS && raw_size(at) >= EXTENDED_OPERANDS &&
            is_non_semantic[MIN(at[EXTENDED_SET], s->bound)])
            remove_forward_references(s, at);
    }
    return s->masks != before;
}
