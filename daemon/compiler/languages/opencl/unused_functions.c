/* The source is read as a run of items, each ending in a ';' or a function's '}' at the top level.
 * The identifiers in a static function count as needed only if the function is. */
#include "daemon/compiler/languages/opencl/unused_functions.h"

#include "proto/base/array.h"

#define NO_NAME SIZE_MAX
#define HASHED_AT_ONCE (64 * KIB)

struct name {
    const char *text;
    size_t last_body; /* one more than its index, or 0 */
    bool is_declared; /* as a static or an inline function */
    bool is_defined;
    bool is_mentioned;
    bool is_needed;
};

/* The body of a static function. */
struct body {
    size_t earlier; /* of the same name, as name.last_body */
    size_t first_mention, end_mention;
    size_t tokens;
    size_t prefix;
};

struct item {
    size_t first_mention;
    size_t tokens;
    size_t name; /* the identifier before the first parenthesis that follows one */
    bool is_static, is_inline;
    bool has_initializer;
    bool has_lasting_pragma;
    bool is_in_body;
};

struct reader {
    struct compilation *comp;
    ARRAY(struct name) names; /* by the identifier's number */
    ARRAY(struct body) bodies;
    ARRAY(size_t) mentions; /* the identifiers of the bodies and of the current item */
    ARRAY(size_t) needed;   /* identifiers whose bodies are yet to be followed */
    ARRAY(struct digest) prefixes;

    struct item item;
    size_t depth; /* of parentheses and braces */
    size_t last_identifier;
    char last_punctuation;
    size_t tokens;

    struct hasher hasher;
    struct buffer unhashed;
    bool has_new_body;
};

static void reader_free(struct reader *reader)
{
    array_free(&reader->names);
    array_free(&reader->bodies);
    array_free(&reader->mentions);
    array_free(&reader->needed);
    array_free(&reader->prefixes);
    buffer_free(&reader->unhashed);
}

static struct name *name_at(struct reader *reader, size_t identifier)
{
    return &reader->names.items[identifier];
}

static void flush_hash(struct reader *reader)
{
    hasher_update(&reader->hasher, buffer_string(&reader->unhashed), reader->unhashed.size);
    buffer_truncate(&reader->unhashed, 0);
}

static void hash_token(struct reader *reader, const struct bridge_token *token)
{
    uint32_t head[] = { (uint32_t)token->size << 3 | token->kind, token->setting };
    char *room = buffer_reserve(&reader->unhashed, sizeof(head) + token->size);
    memcpy(mempcpy(room, head, sizeof(head)), token->text, token->size);
    buffer_advance(&reader->unhashed, sizeof(head) + token->size);
    if (reader->unhashed.size > HASHED_AT_ONCE)
        flush_hash(reader);
}

static void end_prefix(struct reader *reader)
{
    if (!reader->has_new_body)
        return;
    flush_hash(reader);
    struct hasher copy = reader->hasher;
    struct digest digest = hasher_finish(&copy);
    ARRAY_ADD(&reader->prefixes, digest);
    reader->has_new_body = false;
}

static void need(struct reader *reader, size_t identifier)
{
    struct name *name = name_at(reader, identifier);
    if (!name->is_needed)
        ARRAY_ADD(&reader->needed, identifier);
    name->is_needed = true;
}

static void need_mentions(struct reader *reader, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        need(reader, reader->mentions.items[i]);
}

static void add_body(struct reader *reader)
{
    struct name *name = name_at(reader, reader->item.name);
    struct body body = {
        .earlier = name->last_body,
        .first_mention = reader->item.first_mention,
        .end_mention = reader->mentions.count,
        .tokens = reader->item.tokens,
        .prefix = reader->prefixes.count,
    };
    ARRAY_ADD(&reader->bodies, body);
    name->last_body = reader->bodies.count;
    reader->has_new_body = true;
}

static void end_item(struct reader *reader)
{
    const struct item *item = &reader->item;
    bool is_function = item->name != NO_NAME && !item->has_initializer;
    if (is_function) {
        name_at(reader, item->name)->is_declared |= item->is_static || item->is_inline;
        name_at(reader, item->name)->is_defined |= item->is_in_body;
    }

    if (is_function && item->is_in_body && item->is_static && !item->has_lasting_pragma) {
        add_body(reader);
    } else {
        if (item->name != NO_NAME && (item->is_in_body || !is_function))
            need(reader, item->name);
        need_mentions(reader, item->first_mention, reader->mentions.count);
        reader->mentions.count = item->first_mention;
    }
    reader->item = (struct item){ .name = NO_NAME, .first_mention = reader->mentions.count };
}

static void read_identifier(struct reader *reader, const struct bridge_token *token)
{
    if (token->identifier == reader->names.count) {
        struct name name = { .text = arena_copy(&reader->comp->arena, token->text, token->size) };
        ARRAY_ADD(&reader->names, name);
    }
    name_at(reader, token->identifier)->is_mentioned |= reader->item.is_in_body;
    ARRAY_ADD(&reader->mentions, token->identifier);
}

static void read_at_top_level(struct reader *reader, char punctuation)
{
    struct item *item = &reader->item;
    if (punctuation == '(' && item->name == NO_NAME && reader->last_identifier != NO_NAME) {
        /* The name in a function's own declaration does not count as a use. */
        item->name = reader->last_identifier;
        reader->mentions.count--;
    }
    item->has_initializer |= punctuation == '=';
    item->is_in_body |= punctuation == '{' && reader->last_punctuation == ')' &&
                        item->name != NO_NAME && !item->has_initializer;
    if (punctuation == ';')
        end_item(reader);
}

static void read_punctuation(struct reader *reader, char punctuation)
{
    if (reader->depth == 0)
        read_at_top_level(reader, punctuation);
    if (punctuation == '(' || punctuation == '{')
        reader->depth++;
    if ((punctuation != ')' && punctuation != '}') || reader->depth == 0)
        return;
    reader->depth--;
    if (reader->depth == 0 && reader->item.is_in_body)
        end_item(reader);
}

/* Other pragmas may go on acting after the body that they are in. */
static bool is_loop_pragma(const struct bridge_token *token)
{
    static const char *const starts[] = { "unroll", "nounroll", "clang loop " };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (token->size >= strlen(starts[i]) &&
            memcmp(token->text, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static void read_token(void *context, const struct bridge_token *token)
{
    struct reader *reader = context;
    struct item *item = &reader->item;
    char punctuation =
        token->kind == BRIDGE_TOKEN_PUNCTUATION && token->size == 1 ? *token->text : '\0';
    if (token->kind == BRIDGE_TOKEN_FILE)
        end_prefix(reader);
    hash_token(reader, token);
    reader->tokens++;
    item->tokens++;

    item->is_static |= token->kind == BRIDGE_TOKEN_STATIC && reader->depth == 0;
    item->is_inline |= token->kind == BRIDGE_TOKEN_INLINE && reader->depth == 0;
    item->has_lasting_pragma |=
        token->kind == BRIDGE_TOKEN_PRAGMA && item->is_in_body && !is_loop_pragma(token);
    if (token->kind == BRIDGE_TOKEN_IDENTIFIER)
        read_identifier(reader, token);
    else if (punctuation)
        read_punctuation(reader, punctuation);
    reader->last_identifier = token->kind == BRIDGE_TOKEN_IDENTIFIER ? token->identifier : NO_NAME;
    reader->last_punctuation = punctuation;
}

static int read_file(void *reader, const char *path, struct bridge_file *ret)
{
    const struct source_file *file = NULL;
    int r = files_find(((struct reader *)reader)->comp, path, &file);
    return clang_give_file(r, file, ret);
}

static const struct body *body_at(struct reader *reader, size_t number)
{
    return number > 0 ? &reader->bodies.items[number - 1] : NULL;
}

static void follow_needs(struct reader *reader)
{
    for (size_t i = 0; i < reader->needed.count; i++) {
        const struct name *name = name_at(reader, reader->needed.items[i]);
        for (const struct body *body = body_at(reader, name->last_body); body;
             body = body_at(reader, body->earlier))
            need_mentions(reader, body->first_mention, body->end_mention);
    }
}

/* clang warns of a static function that is called and never defined, so whether a body is free of
 * warnings could depend on what follows it. */
static bool mentions_undefined(struct reader *reader)
{
    for (size_t i = 0; i < reader->names.count; i++) {
        const struct name *name = name_at(reader, i);
        if (name->is_declared && name->is_mentioned && !name->is_defined)
            return true;
    }
    return false;
}

static struct survey conclude(struct reader *reader)
{
    struct arena *arena = &reader->comp->arena;
    struct survey survey = {
        .spare = ARENA_NEW(arena, struct spare_function, reader->bodies.count),
        .tokens = reader->tokens,
        .prefixes = arena_adopt(arena, MOVE(reader->prefixes.items)),
        .prefix_count = reader->prefixes.count,
    };
    for (size_t i = 0; i < reader->names.count; i++) {
        const struct name *name = name_at(reader, i);
        const struct body *body = body_at(reader, name->last_body);
        if (!body || name->is_needed)
            continue;
        struct spare_function *spare = &survey.spare[survey.spare_count++];
        *spare = (struct spare_function){ .name = name->text, .prefix = body->prefix };
        for (; body; body = body_at(reader, body->earlier))
            spare->tokens += body->tokens;
    }
    return survey;
}

bool unused_functions_find(struct compilation *comp, const struct clang_args *args,
                           struct survey *ret_survey)
{
    CLEANUP(reader_free)
    struct reader reader = { .comp = comp, .item.name = NO_NAME, .last_identifier = NO_NAME };
    hasher_init(&reader.hasher);

    struct bridge_clang_input input =
        clang_input(comp, BRIDGE_CLANG_TOKENS, args, clang_source_path(comp));
    input.context = &reader;
    input.read_file = read_file;
    input.on_token = read_token;
    struct bridge_clang_output output;
    if (!clang_runs_quietly(&input, &output))
        return false;

    end_item(&reader);
    end_prefix(&reader);
    follow_needs(&reader);
    *ret_survey = conclude(&reader);
    return !mentions_undefined(&reader);
}
