/* What can be told of C source without preprocessing it. Each answer errs towards "yes". */
#pragma once

#include "proto/base/buffer.h"

/* All the text that a build saw, as source_add() leaves it. */
struct source {
    struct buffer main; /* with the options, since -D can bring any word */
    struct buffer headers;
    struct buffer header_words; /* see source_list_words() */
};

void source_free(struct source *source);

/* Appends @text, with its lines spliced and without its comments, and a newline. A text with
 * trigraphs is appended twice: as it is, and with them replaced. */
void source_add(struct buffer *out, struct span text);

/* Speeds up the questions below. Call it once, after the last header has been added. */
void source_list_words(struct source *source);

/* The first @word at or after @from that is not part of a longer one, or NULL. */
const char *source_find_word(const struct buffer *text, const char *from, struct span word);

/* The word that starts at @text, which may be empty. */
struct span source_word_at(const char *text);

/* Whether the main source has @word, or the pieces from which ## could make it. */
bool source_main_may_use(const struct source *source, struct span word);

/* Whether the main source may use @word, or a header has it. */
bool source_may_use(const struct source *source, struct span word);

/* Whether __TIME__, __DATE__ or __TIMESTAMP__ may be used. */
bool source_may_use_clock(const struct source *source);

/* Whether the compiler may have had to look for a file. */
bool source_may_include(const struct source *source);

/* Why the result may depend on a file that no watch can see, or NULL. */
const char *source_untrackable(const struct source *source);
