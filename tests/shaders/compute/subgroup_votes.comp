#version 450
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_quad : require
// test: groups=2 option=--target-env=vulkan1.1
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Inputs { uint inputs[]; };
layout(binding = 1) buffer Results { uvec4 results[][11]; };

void main()
{
    uint i = gl_GlobalInvocationID.x, x = inputs[i], lane = gl_SubgroupInvocationID;
    uint size = gl_SubgroupSize, lanes = ~0u >> (32 - size);
    uvec4 mask = subgroupBallot(x % 3 == 0 || lane == 5);
    uint up = subgroupShuffleUp(x, 3), down = subgroupShuffleDown(x, 2);

    results[i][0] = uvec4(size, lane, gl_NumSubgroups, gl_SubgroupID);
    results[i][1] = uvec4(gl_SubgroupEqMask.x, gl_SubgroupLtMask.x, gl_SubgroupLeMask.x, gl_SubgroupGeMask.x & lanes);
    results[i][2] = uvec4(gl_SubgroupGtMask.x & lanes, subgroupAll(x % 16 != 0), subgroupAny(x % 16 == 0), mask.x);
    results[i][3] = uvec4(subgroupAllEqual(i / 4), subgroupAllEqual(i / 32), subgroupInverseBallot(mask),
                          subgroupBallotBitExtract(mask, x % size));
    results[i][4] = uvec4(subgroupBallotBitCount(mask), subgroupBallotInclusiveBitCount(mask),
                          subgroupBallotExclusiveBitCount(mask), subgroupBallotFindLSB(mask));
    results[i][5] = uvec4(subgroupBallotFindMSB(mask), subgroupBroadcast(x, 6), subgroupShuffle(x, x % size),
                          subgroupShuffleXor(x, 5));
    results[i][6] = uvec4(lane >= 3 ? up : 0, lane + 2 < size ? down : 0, subgroupShuffleXor(uvec2(x, i), 1));
    results[i][7] = uvec4(subgroupQuadBroadcast(x, 2), subgroupQuadSwapHorizontal(x), subgroupQuadSwapVertical(x),
                          subgroupQuadSwapDiagonal(x));
    subgroupBarrier();

    if (x % 4 != 0)
        results[i][8] = uvec4(subgroupElect(), subgroupBroadcastFirst(x), subgroupBallot(true).x, subgroupAll(x % 2 == 1));
    else
        results[i][9] = uvec4(subgroupElect(), subgroupBroadcastFirst(x), subgroupBallot(true).x, subgroupAny(x % 8 == 0));
    results[i][10].x = subgroupBallot(true).x;
}
