/* Leads the calls of a loaded library to an adapter.
 *
 * The library's exported symbols are pointed at thunks, which serves dlsym() and all that is bound
 * later, and the imports that are bound already are rewritten. Exporting functions of the same
 * names from this module would not do: dlsym() on the library's handle passes those by, and a
 * program that looks for a compiler would find one where there is none.
 *
 * Call these only from a callback of dl_iterate_phdr(), whose lock keeps other threads out. */
#pragma once

#include "client/dropin/core/calls.h"
#include "client/dropin/core/image.h"

/* The way from one kind of library to its adapter. */
struct route {
    const char *name;         /* for the summary */
    const char *soname;       /* a prefix: wheels rename, as in libnvrtc-672ee683.so.11.2 */
    const char *creator;      /* the call that makes the objects which the adapter follows */
    const char *const *calls; /* the names to redirect; one that ends in '*' is a prefix */
    const char *adapter;      /* the adapter_function's name in DROPINS_FILE */
    bool has_layer;           /* whether the adapter can be reached without this module too */
};

/* Whether @image is a library of the kind that @route is for. */
bool route_leads_from(const struct route *route, const struct image *image);

/* Whether redirect_library() has been called for this very copy of a library. */
bool redirect_knows(const struct image *image);

/* Redirects @image, or tells the summary why it cannot. */
void redirect_library(const struct route *route, const struct image *image);

/* Frees the thunks of the libraries that have been unloaded. */
void redirect_forget_unloaded(void);
