/* One run of clang on top of some layers, and what it has read: all that a layer of the same steps
 * would depend on. */
#pragma once

#include "daemon/compiler/languages/clang/layer.h"
#include "daemon/compiler/languages/clang/pragmas.h"
#include "daemon/compiler/languages/clang/preamble.h"

#define MAX_LAYERS 8

/* The worker's layers that a compile stands on, the lowest first. */
struct chain {
    const struct layer *layers[MAX_LAYERS];
    size_t count;
};

/* How much had been read at some point. */
struct progress {
    size_t paths, names, tokens;
};

struct reading {
    struct compilation *comp;
    const struct chain *chain;
    const char *main_path;
    const char *main_text; /* if it is not a file of the compilation's */

    struct bridge_observer observer;
    const struct preamble *preamble;
    struct progress *after_step; /* zero where no included file ended */
    ARRAY(const char *) paths;
    ARRAY(uint32_t) names;
    bool lacks_absolute_path;
    struct pragmas pragmas; /* of the whole run */
};

void reading_free(struct reading *reading);

/* Gives clang's input for the compilation, the chain and the main file that @reading has. */
struct bridge_clang_input reading_input(struct reading *reading, enum bridge_clang_action action,
                                        const struct clang_args *args);

/* Has the run of @input note what each step of @preamble reads. */
void reading_observe(struct reading *reading, const struct preamble *preamble,
                     struct bridge_clang_input *input);

/* Has the run of @input go on from where the chain ends, which is before the step at @start. */
void reading_resume(struct reading *reading, const struct preamble *preamble, size_t start,
                    struct bridge_clang_input *input);

struct progress reading_progress(const struct reading *reading);

/* Gives a layer with the lookups, and if the run was observed the names, up to @progress. */
struct layer reading_layer(const struct reading *reading, const struct clang_args *args,
                           struct progress progress);

/* Tells the run of @input how the files of @layer were spelled. */
void layer_add_paths(struct compilation *comp, const struct layer *layer,
                     struct bridge_clang_input *input);

/* Whether the macro @name may matter to @layer. */
bool layer_has_name(const struct layer *layer, struct span name);

/* Whether the lookups of @layer have the same answers for a source in @directory. */
bool layer_files_hold(struct compilation *comp, const struct layer *layer, const char *directory);
