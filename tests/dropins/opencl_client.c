/* A program that builds an OpenCL kernel and releases all that it made, for leak checkers. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#ifndef SOURCE
#define SOURCE "kernel void k(global int *p) { *p = 1; }"
#endif

int main(void)
{
    const char *source = SOURCE;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 2;

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    return clBuildProgram(program, 0, NULL, NULL, NULL, NULL) ||
           clReleaseKernel(clCreateKernel(program, "k", NULL)) || clReleaseProgram(program) ||
           clReleaseContext(context);
}
