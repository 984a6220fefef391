#include "client/ctl/keep/tree.h"

#include <criterion/criterion.h>

#define TOP { .path = "." }
#define FOLDER(name) { .path = (name) }
#define PLAIN(name, ...) { .path = (name), .kind = NODE_FILE, __VA_ARGS__ }
#define LINK(name, to, ...) { .path = (name), .kind = NODE_LINK, .target = (to), __VA_ARGS__ }
#define ONE_BLOCK(...) .blocks = &(struct block){ __VA_ARGS__ }, .block_count = 1

#define IS_ACCEPTED(...)                                                                           \
    is_accepted((struct node[]){ __VA_ARGS__ }, COUNT_OF(((struct node[]){ __VA_ARGS__ })))

static bool is_accepted(struct node *nodes, size_t count)
{
    struct tree tree = {
        .path = "/kept", .real_path = "/real", .nodes = nodes, .node_count = count
    };
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    CLEANUP(tree_freep) struct tree *decoded = NULL;
    tree_encode(&tree, &encoded);
    for (size_t size = 0; size < encoded.size; size++)
        cr_assert_eq(tree_decode(span_of(encoded.data, size), &decoded), -EBADMSG);
    if (tree_decode(buffer_span(&encoded), &decoded) < 0)
        return false;
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(tree_find(decoded, nodes[i].path), &decoded->nodes[i]);
    return true;
}

Test(kept_tree, takes_paths_in_the_order_of_a_walk)
{
    cr_expect(IS_ACCEPTED(TOP, PLAIN("./..a"), FOLDER("./a"), FOLDER("./a/b"), PLAIN("./a/b/c"),
                          PLAIN("./a/c"), PLAIN("./a\001"), PLAIN("./a.b"), PLAIN("./\377")));
    cr_expect_not(IS_ACCEPTED(TOP, PLAIN("./b"), PLAIN("./a")));
    cr_expect_not(IS_ACCEPTED(TOP, PLAIN("./a"), PLAIN("./a")));
    cr_expect_not(IS_ACCEPTED(PLAIN(".")));
    cr_expect_not(IS_ACCEPTED(FOLDER("./a")));
    cr_expect_not(is_accepted(NULL, 0));
}

Test(kept_tree, refuses_paths_that_lead_elsewhere)
{
    static const char *const paths[] = {
        "", "a", "/a", "./", "./.", "./..", "../a", "./../a", ".//a", "./a/b", "./.jitc-filled",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        cr_expect_not(IS_ACCEPTED(TOP, PLAIN(paths[i])), "%s", paths[i]);
    cr_expect_not(IS_ACCEPTED(TOP, FOLDER("./a"), PLAIN("./a/../b")));
    cr_expect_not(IS_ACCEPTED(TOP, LINK("./a", "."), PLAIN("./a/b")));
    cr_expect_not(IS_ACCEPTED(TOP, LINK("./a", "."), LINK("./a/b", "..")));
}

Test(kept_tree, takes_only_links_that_stay_inside)
{
    static const char *const inside[] = { "b", ".", "..", "../b", "..//b/c", "..b", "/kept/b" };
    static const char *const outside[] = {
        "", "../..", "../../kept", "b/..", "./..", "/", "/kept2", "/kept/../b", "/real/b",
    };
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        cr_expect(
            IS_ACCEPTED(TOP, FOLDER("./a"), LINK("./a/l", inside[i], .mentions = MENTIONS_PATH)),
            "%s", inside[i]);
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        cr_expect_not(
            IS_ACCEPTED(TOP, FOLDER("./a"), LINK("./a/l", outside[i], .mentions = MENTIONS_PATH)),
            "%s", outside[i]);
    cr_expect_not(IS_ACCEPTED(TOP, LINK("./l", "/kept/b")));
}

Test(kept_tree, refuses_special_modes_and_blocks_that_do_not_add_up)
{
    cr_expect(IS_ACCEPTED(TOP, PLAIN("./a", .mode = 0777, .size = 2,
                                     ONE_BLOCK(.size = 2, .offset = 1, .pack_size = 3))));
    cr_expect_not(IS_ACCEPTED(TOP, PLAIN("./a", .mode = 04755)));
    cr_expect_not(IS_ACCEPTED(TOP, PLAIN("./a", .mode = 02755)));
    cr_expect_not(IS_ACCEPTED(TOP, PLAIN("./a", .mtime_ns = UTIME_NOW)));
    cr_expect_not(IS_ACCEPTED(TOP, PLAIN("./a", .size = 1)));
    cr_expect_not(IS_ACCEPTED(
        TOP, PLAIN("./a", .size = 2, ONE_BLOCK(.size = 2, .offset = UINT32_MAX, .pack_size = 3))));
}
