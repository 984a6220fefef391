/* This module is loaded into every program of a job, and some bring a glibc that is older than the
 * one it was built with. glibc 2.34 gave the functions of <dlfcn.h> a new version when it moved
 * them out of libdl, so the module asks for their first. Include this in place of <dlfcn.h>. */
#pragma once

#include <dlfcn.h>

#ifdef __x86_64__
#define GLIBC_FIRST "GLIBC_2.2.5"
#else
#define GLIBC_FIRST "GLIBC_2.17"
#endif

#define USE_FIRST_VERSION(function) __asm__(".symver " #function "," #function "@" GLIBC_FIRST)

USE_FIRST_VERSION(dladdr);
USE_FIRST_VERSION(dlerror);
USE_FIRST_VERSION(dlopen);
USE_FIRST_VERSION(dlsym);
USE_FIRST_VERSION(dlvsym);
