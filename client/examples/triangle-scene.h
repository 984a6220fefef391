/* What the triangle example draws: a tiled floor that runs away from the viewer. */
#pragma once

#include <stdint.h>

#define PICTURE_SIZE 256
#define TEXTURE_SIZE 16
#define ATTRIBUTES 3

/* Position in clip space, position in the texture, and colour: a location each. */
static const float scene_vertices[3][ATTRIBUTES][4] = {
    { { -0.875F, 0.875F, 0.25F, 1 }, { 0, 0, 0, 1 }, { 1, 0.5F, 0.25F, 1 } },
    { { 1.875F, 1.25F, 1, 2 }, { 3, 0, 0, 1 }, { 0.25F, 1, 0.5F, 1 } },
    { { 0.5F, -3.5F, 3, 4 }, { 1, 5, 0, 1 }, { 0.5F, 0.75F, 1, 1 } },
};

static inline void scene_texture(uint8_t texels[TEXTURE_SIZE][TEXTURE_SIZE][4])
{
    for (int y = 0; y < TEXTURE_SIZE; y++)
        for (int x = 0; x < TEXTURE_SIZE; x++)
            for (int channel = 0; channel < 4; channel++)
                texels[y][x][channel] = (x < TEXTURE_SIZE / 2) == (y < TEXTURE_SIZE / 2) ? 255 : 96;
}
