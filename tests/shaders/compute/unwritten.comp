#version 450
// What an unwritten variable holds is undefined. The rest of the shader is not.
// test: alone expect:done=7
layout(binding = 0) buffer Results { int done; int taken[6]; };

shared bool in_group;
bool in_invocation;

void main()
{
    bool in_function;
    if (in_function) taken[0] = 1; else taken[1] = 2;
    if (in_invocation) taken[2] = 1; else taken[3] = 2;
    if (in_group) taken[4] = 1; else taken[5] = 2;
    done = 7;
}
