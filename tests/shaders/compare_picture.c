/* compare-picture SHADER.vert SHADER.frag PICTURE.png [cuda]
 *
 * Has lavapipe, or NVIDIA's driver, draw the triangle example's scene, and compares that with the
 * example's picture. */
#include "client/examples/triangle-scene.h"
#include "tests/shaders/vulkan.h"

#include <err.h>
#include <png.h>
#include <sys/param.h>

#define ROUNDING 1
#define PIXELS (PICTURE_SIZE * PICTURE_SIZE)

static void draw(const char *vertex, const char *fragment, uint8_t *pixels)
{
    static const jitc_binding image = { .kind = "combined_image_sampler",
                                        .type = "sampler2D",
                                        .count = 1 };
    static uint8_t texels[TEXTURE_SIZE][TEXTURE_SIZE][4];
    static struct work work = { .resource_count = 1, .address_offset = -1 };
    struct resource picture = { .binding = &image, .data = pixels };

    scene_texture(texels);
    work.resources[0] = (struct resource){
        .binding = &image,
        .descriptor.sampler = { .mag_filter = JITC_FILTER_LINEAR,
                                .min_filter = JITC_FILTER_LINEAR },
        .data = &texels[0][0][0],
    };
    resource_shape(&work.resources[0], work_format("rgba8"),
                   (uint32_t[]){ TEXTURE_SIZE, TEXTURE_SIZE, 1 }, 1);
    resource_shape(&picture, work_format("rgba8"), (uint32_t[]){ PICTURE_SIZE, PICTURE_SIZE, 1 },
                   1);

    const char *options = "--target-env=vulkan1.3 -DBY_DERIVATIVES";
    vulkan_draw(work_compile(vertex, "spirv", options, &work),
                work_compile(fragment, "spirv", options, &work), &work,
                span_of(scene_vertices, sizeof(scene_vertices)), &picture);
}

int main(int argc, char **argv)
{
    static uint8_t ours[PIXELS][4], theirs[PIXELS][4];
    png_image png = { .version = PNG_IMAGE_VERSION };

    if (argc != 4 && argc != 5)
        errx(2, "usage: compare-picture SHADER.vert SHADER.frag PICTURE.png [cuda]");
    if (!png_image_begin_read_from_file(&png, argv[3]) || png.width != PICTURE_SIZE ||
        png.height != PICTURE_SIZE || png.format != PNG_FORMAT_RGBA ||
        !png_image_finish_read(&png, NULL, ours, 0, NULL))
        errx(EXIT_FAILURE, "%s is not the example's picture: %s", argv[3], png.message);
    vulkan_open(argc == 5);
    draw(argv[1], argv[2], &theirs[0][0]);

    int worst = 0, drawn = 0, different = 0;
    for (int i = 0; i < PIXELS; i++) {
        drawn += theirs[i][3] != 0;
        different += memcmp(ours[i], theirs[i], sizeof(ours[i])) != 0;
        for (int channel = 0; channel < 4; channel++)
            worst = MAX(worst, abs(ours[i][channel] - theirs[i][channel]));
    }
    printf("%d pixels drawn; %d differ, by at most %d of 255\n", drawn, different, worst);
    return drawn > 0 && worst <= ROUNDING ? EXIT_SUCCESS : EXIT_FAILURE;
}
