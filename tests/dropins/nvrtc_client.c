/* A program that is linked with NVRTC, for tests that build it in several ways. It prints its name,
 * what dladdr() says of NVRTC, and a kernel's PTX. With an argument it overflows a buffer. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#ifndef SOURCE
#define SOURCE "__global__ void k() {}"
#endif

int nvrtcCreateProgram(void **, const char *, const char *, int, void *, void *);
int nvrtcCompileProgram(void *, int, void *);
int nvrtcGetPTXSize(void *, size_t *);
int nvrtcGetPTX(void *, char *);
int nvrtcDestroyProgram(void **);

#ifdef OWN_ASAN_OPTIONS
const char *__asan_default_options(void)
{
    return "detect_leaks=1";
}
#endif

static void locate(int (*ask)(const void *, Dl_info *))
{
    Dl_info info;
    if (ask((const void *)nvrtcCreateProgram, &info))
        printf("%s in %s\n", info.dli_sname, info.dli_fname);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    printf("name: %s\n", name);
    locate(dladdr);
    locate(dlsym(dlopen("libc.so.6", RTLD_NOW), "dladdr"));

    void *program;
    size_t size;
    if (nvrtcCreateProgram(&program, SOURCE, NULL, 0, NULL, NULL) ||
        nvrtcCompileProgram(program, 0, NULL) || nvrtcGetPTXSize(program, &size))
        return 2;

    char *ptx = malloc(size);
    int status = nvrtcGetPTX(program, ptx) || puts(ptx) < 0 || nvrtcDestroyProgram(&program);
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): this is for checkers to find */
    ptx[size - 1 + (argc > 1)] = '\0';
    free(ptx);
    return status;
}
