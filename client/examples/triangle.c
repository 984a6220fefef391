/* A small rasterizer: it draws one textured triangle with shaders that jitc has compiled for the
 * CPU, or for an NVIDIA GPU.
 *
 *     triangle triangle.vert triangle.frag picture.png [cuda]
 *
 * docs/shaders.md describes the calling convention. */
#include "triangle-scene.h"

#include <err.h>
#include <jitc-launch.h>
#include <jitc-shader.h>
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LOCATIONS 16
#define MAX_QUADS (PICTURE_SIZE * PICTURE_SIZE / 4)
#define MAX_SOURCE 65536

struct vertex {
    jitc_vertex header;
    float outputs[MAX_LOCATIONS * 4];
};

struct fragment {
    jitc_fragment header;
    float color[4];
};

struct point {
    double x, y, z, inverse_w;
};

struct shader {
    jitc_result *result;
    jitc_module *module;
    const jitc_kernel *kernel;
};

static jitc_device *device;

static void check(int r)
{
    if (r < 0)
        errx(EXIT_FAILURE, "%s", jitc_launch_error());
}

static struct shader load_shader(jitc_client *client, const char *path)
{
    static char source[MAX_SOURCE];
    FILE *file = fopen(path, "rb");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    size_t size = fread(source, 1, sizeof(source), file);
    if (!feof(file))
        errx(EXIT_FAILURE, "%s cannot be read whole", path);
    fclose(file);

    struct shader shader = { 0 };
    jitc_request request =
        JITC_REQUEST(.source = source, .source_size = size, .name = path,
                     .language = JITC_LANGUAGE_GLSL, .target = jitc_device_target(device));
    if (jitc_compile(client, &request, &shader.result) < 0)
        errx(EXIT_FAILURE, "%s",
             shader.result ? jitc_result_log(shader.result) : jitc_last_error());
    check(jitc_module_load(device, shader.result, &shader.module));
    shader.kernel = jitc_module_kernel(shader.module, "main");

    for (size_t i = 0; i < shader.kernel->output_count; i++) {
        const jitc_varying *output = shader.kernel->outputs[i];
        uint32_t room = shader.kernel->stage == JITC_STAGE_VERTEX ? MAX_LOCATIONS : 1;
        if (output->location + output->location_count > room)
            errx(EXIT_FAILURE, "%s: this example has no room for %s", path, output->name);
    }
    return shader;
}

static void free_shader(struct shader shader)
{
    jitc_module_free(shader.module);
    jitc_result_free(shader.result);
}

static jitc_buffer *upload(const void *contents, size_t size)
{
    jitc_buffer *buffer = NULL;
    check(jitc_buffer_new(device, contents, size, &buffer));
    return buffer;
}

#define NUMBER(n) { .data = &(uint32_t){ n }, .size = sizeof(uint32_t) }

static void run_batch(struct shader shader, size_t work_items, const jitc_launch_arg *args,
                      size_t arg_count)
{
    size_t groups = (work_items + JITC_SHADER_BATCH_GROUP - 1) / JITC_SHADER_BATCH_GROUP;
    check(jitc_launch(shader.module, &(jitc_launch_request){
                                         .kernel = "main",
                                         .args = args,
                                         .arg_count = arg_count,
                                         .global_size = { groups * JITC_SHADER_BATCH_GROUP } }));
}

static void shade_vertices(struct shader shader, struct vertex vertices[3])
{
    jitc_buffer *in = upload(scene_vertices, sizeof(scene_vertices)),
                *out = upload(NULL, 3 * sizeof(*vertices));
    const jitc_launch_arg args[] = {
        { .buffer = in },
        { .buffer = out },
        NUMBER(3),
        NUMBER(sizeof(*vertices)),
        NUMBER(sizeof(*scene_vertices)),
        NUMBER(0),
        NUMBER(0),
        /* Only a shader that asks for the draw's parameters has these three arguments. */
        NUMBER(0),
        NUMBER(0),
        NUMBER(0),
    };
    const size_t most = sizeof(args) / sizeof(*args);

    run_batch(shader, 3, args, shader.kernel->arg_count == most ? most : most - 3);
    check(jitc_buffer_read(out, 0, vertices, 3 * sizeof(*vertices)));
    jitc_buffer_free(in);
    jitc_buffer_free(out);
}

static struct point project(const float position[4])
{
    double inverse_w = 1.0 / position[3];
    return (struct point){ (position[0] * inverse_w + 1) * PICTURE_SIZE / 2,
                           (position[1] * inverse_w + 1) * PICTURE_SIZE / 2,
                           position[2] * inverse_w, inverse_w };
}

/* Twice the area of the triangle @a, @b, (@x, @y); negative if it runs counter-clockwise. */
static double area(struct point a, struct point b, double x, double y)
{
    return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
}

/* The plane that has these values at the three corners. */
static jitc_plane plane_through(const struct point p[3], double a, double b, double c)
{
    double whole = area(p[0], p[1], p[2].x, p[2].y);
    double dx = ((b - a) * (p[2].y - p[0].y) - (c - a) * (p[1].y - p[0].y)) / whole;
    double dy = ((c - a) * (p[1].x - p[0].x) - (b - a) * (p[2].x - p[0].x)) / whole;
    return (jitc_plane){ (float)dx, (float)dy, { (float)(a - dx * p[0].x - dy * p[0].y) } };
}

static jitc_plane input_plane(const jitc_varying *input, const struct point p[3],
                              const struct vertex v[3], uint32_t component)
{
    jitc_plane plane = { 0 };
    double values[3];

    if (strcmp(input->interpolation, "flat") == 0) {
        memcpy(&plane.at.flat, &v[0].outputs[component], sizeof(plane.at.flat));
        return plane;
    }
    for (int i = 0; i < 3; i++)
        values[i] = v[i].outputs[component] *
                    (strcmp(input->interpolation, "linear") == 0 ? 1 : p[i].inverse_w);
    return plane_through(p, values[0], values[1], values[2]);
}

static jitc_buffer *set_up_planes(const jitc_kernel *shader, const struct point p[3],
                                  const struct vertex v[3])
{
    jitc_plane planes[JITC_PLANE_INPUTS + MAX_LOCATIONS * 4] = {
        [JITC_PLANE_DEPTH] = plane_through(p, p[0].z, p[1].z, p[2].z),
        [JITC_PLANE_INVERSE_W] = plane_through(p, p[0].inverse_w, p[1].inverse_w, p[2].inverse_w),
    };

    for (size_t i = 0; i < shader->input_count; i++) {
        const jitc_varying *input = shader->inputs[i];
        uint32_t end = input->location + input->location_count;
        if (end > MAX_LOCATIONS)
            errx(EXIT_FAILURE, "this example has no room for %s", input->name);
        for (uint32_t component = 4 * input->location; component < 4 * end; component++)
            planes[JITC_PLANE_INPUTS + component] = input_plane(input, p, v, component);
    }
    return upload(planes, sizeof(planes));
}

/* A pixel whose centre is on an edge belongs to the triangle if that is its top or left edge. */
static bool covers(const struct point p[3], int x, int y)
{
    double sign = copysign(1, area(p[0], p[1], p[2].x, p[2].y));

    for (int i = 0; i < 3; i++) {
        struct point a = p[i], b = p[(i + 1) % 3];
        double inside = sign * area(a, b, x + 0.5, y + 0.5);
        bool is_top_or_left = sign * (a.y == b.y ? b.x - a.x : a.y - b.y) > 0;
        if (inside < 0 || (inside == 0 && !is_top_or_left))
            return false;
    }
    return true;
}

static uint32_t find_quads(const struct point p[3], jitc_quad quads[MAX_QUADS])
{
    uint32_t count = 0;

    for (int y = 0; y < PICTURE_SIZE; y += 2) {
        for (int x = 0; x < PICTURE_SIZE; x += 2) {
            jitc_quad quad = { .x = x,
                               .y = y,
                               .front_facing = area(p[0], p[1], p[2].x, p[2].y) < 0 };
            for (int i = 0; i < 4; i++)
                quad.coverage |= covers(p, x + i % 2, y + i / 2) << i;
            if (quad.coverage)
                quads[count++] = quad;
        }
    }
    return count;
}

static jitc_buffer *describe_texture(const jitc_buffer *texels)
{
    jitc_descriptor descriptor = {
        .address = jitc_buffer_address(texels),
        .image = { .width = TEXTURE_SIZE,
                   .height = TEXTURE_SIZE,
                   .depth = 1,
                   .levels = 1,
                   .row_pitch = TEXTURE_SIZE * 4,
                   .slice_pitch = TEXTURE_SIZE * TEXTURE_SIZE * 4,
                   .channels = 4,
                   .channel_size = 1,
                   .channel_type = JITC_CHANNEL_UNORM },
        .sampler = { .mag_filter = JITC_FILTER_LINEAR, .min_filter = JITC_FILTER_LINEAR },
    };
    return upload(&descriptor, sizeof(descriptor));
}

static void shade_fragments(struct shader shader, const jitc_buffer *planes, const jitc_quad *quads,
                            uint32_t count, struct fragment *fragments)
{
    uint8_t texels[TEXTURE_SIZE][TEXTURE_SIZE][4];
    scene_texture(texels);

    size_t size = 4 * sizeof(*fragments) * count;
    jitc_buffer *in = upload(quads, count * sizeof(*quads)), *out = upload(NULL, size);
    jitc_buffer *texture = upload(texels, sizeof(texels)), *descriptor = describe_texture(texture);
    const jitc_launch_arg args[] = {
        { .buffer = in },           { .buffer = out },    NUMBER(count),
        NUMBER(sizeof(*fragments)), { .buffer = planes }, { .buffer = descriptor },
    };
    bool is_textured = shader.kernel->binding_count > 0 && shader.kernel->bindings[0]->used;

    run_batch(shader, 4 * (size_t)count, args, sizeof(args) / sizeof(*args) - !is_textured);
    check(jitc_buffer_read(out, 0, fragments, size));
    jitc_buffer_free(in);
    jitc_buffer_free(out);
    jitc_buffer_free(texture);
    jitc_buffer_free(descriptor);
}

static void draw(struct shader vertex_shader, struct shader fragment_shader,
                 uint8_t picture[][PICTURE_SIZE][4])
{
    static jitc_quad quads[MAX_QUADS];
    static struct fragment fragments[4 * MAX_QUADS];
    struct vertex vertices[3];
    struct point points[3];

    shade_vertices(vertex_shader, vertices);
    for (int i = 0; i < 3; i++)
        points[i] = project(vertices[i].header.position);

    uint32_t count = find_quads(points, quads);
    if (count == 0)
        return;
    jitc_buffer *planes = set_up_planes(fragment_shader.kernel, points, vertices);
    shade_fragments(fragment_shader, planes, quads, count, fragments);
    jitc_buffer_free(planes);

    for (uint32_t i = 0; i < 4 * count; i++) {
        uint8_t *pixel = picture[quads[i / 4].y + i % 4 / 2][quads[i / 4].x + i % 2];
        for (int channel = 0; channel < 4 && fragments[i].header.alive; channel++)
            pixel[channel] = (uint8_t)lrintf(255 * fminf(fmaxf(fragments[i].color[channel], 0), 1));
    }
}

int main(int argc, char **argv)
{
    static uint8_t picture[PICTURE_SIZE][PICTURE_SIZE][4];
    jitc_client *client = NULL;

    bool on_cuda = argc == 5 && strcmp(argv[4], "cuda") == 0;
    if (argc != 4 && !on_cuda)
        errx(2, "usage: triangle SHADER.vert SHADER.frag PICTURE.png [cuda]");
    if (jitc_open(NULL, &client) < 0)
        errx(EXIT_FAILURE, "%s", jitc_last_error());
    check(jitc_device_open(on_cuda ? JITC_DEVICE_CUDA : JITC_DEVICE_HOST, &device));

    struct shader vertex_shader = load_shader(client, argv[1]),
                  fragment_shader = load_shader(client, argv[2]);
    draw(vertex_shader, fragment_shader, picture);

    png_image png = { .version = PNG_IMAGE_VERSION,
                      .width = PICTURE_SIZE,
                      .height = PICTURE_SIZE,
                      .format = PNG_FORMAT_RGBA };
    if (!png_image_write_to_file(&png, argv[3], 0, picture, 0, NULL))
        errx(EXIT_FAILURE, "%s: %s", argv[3], png.message);

    free_shader(vertex_shader);
    free_shader(fragment_shader);
    jitc_device_close(device);
    jitc_close(client);
    return EXIT_SUCCESS;
}
