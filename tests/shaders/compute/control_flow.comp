#version 450
// test: groups=2,2,2 elements=512
layout(local_size_x = 4, local_size_y = 3, local_size_z = 2) in;

layout(binding = 0) readonly buffer Seeds { uint seeds[]; };
layout(binding = 1) writeonly buffer Results { uvec4 results[][4]; };

const uint primes[20] = uint[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71);
uint calls = 5;
bvec3 seen[2];

struct Pair { uint count; bool flags[3]; };

uint collatz(uint n, inout Pair pair)
{
    calls++;
    for (uint steps = 0;; steps++) {
        if (n == 1 || steps == 40)
            return steps;
        if (n % 2 == 0) {
            n /= 2;
            continue;
        }
        pair.flags[pair.count++ % 3] = n > 50;
        n = 3 * n + 1;
    }
}

void classify(uint n, out uint kind)
{
    kind = 0;
    switch (n % 9) {
    case 0:
    case 1:
        kind += 1;
    case 4:
        kind += 10;
        break;
    case 5:
        return;
    default:
        kind = primes[n % 20];
    case 7:
        kind += 100;
    }
}

void main()
{
    uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize, id = gl_GlobalInvocationID;
    uint i = id.x + size.x * (id.y + size.y * id.z), n = seeds[i] % 200 + 1, kind, sum = 0;
    Pair pair = Pair(0, bool[](false, true, false));
    uint scratch[8];

    for (uint j = 0; j < 8; j++)
        scratch[(j * 3 + n) % 8] = j;
    do {
        if (n % 5 == 0 && collatz(n, pair) > 20)
            break;
        sum += scratch[n % 8];
    } while (--n % 7 != 0);
    classify(seeds[i], kind);
    seen = bvec3[](bvec3(false), bvec3(true));
    seen[n % 2][n % 3] = kind > 50;

    results[i] = uvec4[](uvec4(sum, kind, calls, pair.count), uvec4(gl_LocalInvocationID, gl_LocalInvocationIndex),
                         uvec4(gl_WorkGroupID, pair.flags[n % 3]), uvec4(seen[0].xy, seen[1].yz));
}
