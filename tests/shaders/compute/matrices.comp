#version 450
// test: groups=2 elements=64 tolerance=1e-4
layout(local_size_x = 32) in;

struct Result {
    mat4 inverse4;
    mat3 inverse3;
    mat2 inverse2;
    mat3x2 transposed;
    mat4x3 product;
    mat2x4 outer;
    mat2x3 scaled;
    vec3 determinants;
    vec4 row_times;
    vec3 times_column;
};
layout(binding = 0) readonly buffer Columns { mat4 columns[]; };
layout(binding = 1, row_major) readonly buffer Rows { mat2x3 rows[]; };
layout(binding = 2) writeonly buffer Results { Result results[]; };
layout(binding = 3, row_major) writeonly buffer RowResults { mat4x2 row_results[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    mat4 m = columns[i] + mat4(9);
    mat2x3 r = rows[i];
    mat4x2 wide = mat4x2(m);

    results[i] = Result(inverse(m), inverse(mat3(m)), inverse(mat2(m)), transpose(r), r * wide,
                        outerProduct(m[0], r[1].xy), matrixCompMult(r, r) * m[1][2],
                        vec3(determinant(m), determinant(mat3(m)), determinant(mat2(m))),
                        rows[i][i % 2] * (r * wide), r * vec2(rows[i][1][i % 3], columns[i][i % 4][3]));
    row_results[i] = wide;
    row_results[i][i % 4] = vec2(i, 2 * i);
}
