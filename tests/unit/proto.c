#include "daemon/resources.h"
#include "proto/base/text.h"
#include "proto/format/record.h"
#include "proto/wire/channel.h"
#include "tests/support/harness.h"

#include <criterion/criterion.h>
#include <msgpack.h>
#include <sys/socket.h>
#include <sys/stat.h>

static const jitc_input header = { "a.h", "x", 1 };
static const jitc_request sample = {
    .source = "source",
    .source_size = 6,
    .target = "gfx1030",
    .options = "-DA",
    .headers = &header,
    .header_count = 1,
};

static bool same_key(jitc_request a, jitc_request b)
{
    return digest_equal((struct digest[]){ request_key(&a) }, (struct digest[]){ request_key(&b) });
}

#define CHANGED(...)                                                                               \
    ({                                                                                             \
        jitc_request r = sample;                                                                   \
        __VA_ARGS__;                                                                               \
        r;                                                                                         \
    })

Test(key, covers_all_that_can_change_the_result)
{
    const jitc_request others[] = {
        sample,
        CHANGED(r.source_size = 5),
        CHANGED(r.target = "gfx1031"),
        CHANGED(r.options = "-DAs", r.source = "ource", r.source_size = 5),
        CHANGED(r.options = NULL, r.extensions = "-DA"),
        CHANGED(r.name = "k.cl"),
        CHANGED(r.language = JITC_LANGUAGE_HIP),
        CHANGED(r.output = JITC_OUTPUT_IR),
        CHANGED(r.flags = JITC_NO_FILESYSTEM),
        CHANGED(r.header_count = 0),
        CHANGED(r.header_count = 0, r.objects = &header, r.object_count = 1),
        CHANGED(r.name_expressions = &sample.target, r.name_expression_count = 1),
    };
    for (size_t a = 0; a < COUNT_OF(others); a++)
        for (size_t b = 0; b < COUNT_OF(others); b++)
            cr_expect_eq(same_key(others[a], others[b]), a == b, "%zu and %zu", a, b);
}

Test(key, leaves_out_the_rest)
{
    cr_expect(same_key(sample, CHANGED(r.name = "", r.directory = "/", r.timeout_ms = 1,
                                       r.priority = 1, r.flags = JITC_NO_CACHE)));
}

Test(schema, is_messagepack_and_no_prefix_of_it_decodes)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    CLEANUP(arena_free) struct arena arena = { 0 };
    schema_encode(&request_schema, &sample, &encoded);

    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    cr_expect_eq(msgpack_unpack_next(&unpacked, encoded.data, encoded.size, NULL),
                 MSGPACK_UNPACK_SUCCESS);
    cr_expect_eq(unpacked.data.via.array.size, request_schema.field_count);
    msgpack_unpacked_destroy(&unpacked);

    jitc_request decoded;
    for (size_t size = 0; size < encoded.size; size++)
        cr_expect_eq(schema_decode(&request_schema, span_of(encoded.data, size), &arena, &decoded),
                     -EBADMSG);
    cr_assert_eq(schema_decode(&request_schema, buffer_span(&encoded), &arena, &decoded), 0);
    cr_expect(same_key(sample, decoded));
}

Test(schema, numbers_of_every_width_come_back)
{
    for (int bits = 0; bits < 64; bits++) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct tally copy, tally = { UINT64_C(1) << bits, (UINT64_C(1) << bits) - 1, UINT64_MAX };
        cr_assert_eq(schema_copy(&tally_schema, &tally, &arena, &copy), 0);
        cr_expect_arr_eq(&tally, &copy, sizeof(tally));
    }
}

Test(schema, an_older_encoding_reads_with_empty_fields)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    jitc_kernel kernel;
    cr_assert_eq(schema_decode(&kernel_schema, span_of("\x91\xc4\x02k", 5), &arena, &kernel), 0);
    cr_expect_str_eq(kernel.name, "k");
    cr_expect_str_eq(kernel.symbol, "");
    cr_expect_str_eq(kernel.position.file, "");
}

Test(schema, a_list_cannot_claim_more_than_it_brings)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct file_list list;
    cr_expect_eq(
        schema_decode(&file_list_schema, span_of("\x91\xdd\xff\xff\xff\xff", 6), &arena, &list),
        -EBADMSG);
    cr_expect_null(arena.zone);
}

Test(channel, a_frame_may_come_a_byte_at_a_time)
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    CLEANUP(channel_close) struct channel writer = { 0 };
    CLEANUP(channel_close) struct channel reader = { 0 };
    channel_init(&writer, ends[0]);
    channel_init(&reader, ends[1]);
    cr_assert_eq(channel_queue(&writer, MESSAGE_INPUT, 7, &sample), 0);

    struct frame frame;
    for (size_t i = 0; i < writer.out.size; i++) {
        cr_assert_eq(channel_next(&reader, &frame), 0);
        cr_assert_eq(write(writer.fd, writer.out.data + i, 1), 1);
        cr_assert_eq(channel_fill(&reader), 0);
    }
    cr_assert_eq(channel_next(&reader, &frame), 1);
    cr_expect(frame.type == MESSAGE_INPUT && frame.id == 7);
    cr_expect_eq(channel_receive(&reader, now_us(), &frame), -ETIMEDOUT);
    channel_close(&writer);
    cr_expect_eq(channel_receive(&reader, NO_DEADLINE, &frame), -ECONNRESET);
}

static unsigned loans_returned;

static void count_return(UNUSED struct loan *loan)
{
    loans_returned++;
}

Test(channel, lent_and_copied_frames_arrive_in_order)
{
    enum { FRAMES = 200 };
    static uint8_t bytes[100000];
    static struct loan loans[FRAMES];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (uint8_t)random_below(&seed, 256);

    int ends[2];
    struct channel writer, reader;
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    channel_init(&writer, ends[0]);
    channel_init(&reader, ends[1]);

    unsigned lent = 0;
    for (uint32_t sent = 0, received = 0; received < FRAMES;) {
        for (uint32_t burst = random_below(&seed, 50); burst > 0 && sent < FRAMES;
             burst--, sent++) {
            struct answer_message answer = { .record = span_of(bytes + sent, 1 + sent * sent) };
            loans[sent] = (struct loan){ .bytes = answer.record, .give_back = count_return };
            bool lends = random_below(&seed, 4) > 0;
            lent += lends;
            cr_assert_eq(
                lends ? channel_queue_lending(&writer, MESSAGE_ANSWER, sent, &answer, &loans[sent])
                      : channel_queue(&writer, MESSAGE_ANSWER, sent, &answer),
                0);
        }
        channel_flush(&writer);
        channel_trim(&writer);
        channel_fill(&reader);
        for (struct frame frame; channel_next(&reader, &frame) > 0; received++) {
            CLEANUP(arena_free) struct arena arena = { 0 };
            union message message;
            cr_assert(frame.id == received && frame_decode(&frame, &arena, &message) == 0);
            cr_assert(span_equal(message.answer.record,
                                 span_of(bytes + received, 1 + received * received)));
        }
    }
    cr_expect(channel_unsent(&writer) == 0 && loans_returned == lent);
    channel_close(&writer);
    channel_close(&reader);
}

Test(record, is_whole_or_refused)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    struct record record = { .binary = span_of_string("ELF"), .log = span_of_string("note") };
    record_encode(&record, &encoded);
    for (size_t size = 0; size < encoded.size; size++)
        cr_expect_eq(record_parse(span_of(encoded.data, size), &record), -EBADMSG);
    cr_assert_eq(record_parse(buffer_span(&encoded), &record), 0);
    cr_expect_str_eq(record.binary.data, "ELF");
    cr_expect_str_eq(record.log.data, "note");
}

Test(text, sizes_and_durations)
{
    uint64_t value;
    cr_expect(text_parse_size("1.5 gb", &value) == 0 && value == 3 * GIB / 2);
    cr_expect(text_parse_duration("2h", &value) == 0 && value == 7200 * US_PER_S);
    const char *const wrong[] = { "", "-1", "1e3", "G", "1,5G", "1X", "99999999999T", "inf" };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        cr_expect_eq(text_parse_size(wrong[i], &value), -EINVAL, "%s", wrong[i]);
}

Test(text, cannot_drive_a_terminal)
{
    CLEANUP(buffer_free) struct buffer shown = { 0 };
    text_add_printable(&shown, span_of_string("é\033[2J\xc2\x9b\xff\xed\xa0\x80\n"), false);
    cr_expect_str_eq(shown.data, "é\\x1b[2J\\xc2\\x9b\\xff\\xed\\xa0\\x80\\x0a");
}

Test(resources, the_tightest_cgroup_above_counts)
{
    char root[] = "/tmp/jitc-test.XXXXXX";
    cr_assert(mkdtemp(root) && chdir(root) == 0);
    cr_assert(mkdir("slice", 0700) == 0 && mkdir("slice/unit", 0700) == 0);
    const char *const files[][2] = {
        { "slice/cpu.max", "250000 100000\n" },
        { "slice/memory.max", "max\n" },
        { "slice/unit/cpu.max", "max 100000\n" },
        { "slice/unit/memory.max", "2147483648\n" },
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_file(files[i][0], files[i][1]);

    struct resources resources = { 64, 512 * GIB };
    resources_apply_cgroup(&resources, root, "/slice/unit");
    cr_expect(resources.cpus == 3 && resources.memory_bytes == 2 * GIB);

    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(files[i][0]);
    cr_expect(rmdir("slice/unit") == 0 && rmdir("slice") == 0 && rmdir(root) == 0);
}
