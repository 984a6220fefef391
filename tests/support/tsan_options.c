/* Linked into the daemon and the worker under TSan, since a worker starts with no environment.
 * LLVM's libraries are not instrumented, so TSan cannot see how they order their own accesses. */
__attribute__((visibility("default"))) const char *__tsan_default_options(void);

const char *__tsan_default_options(void)
{
    return "halt_on_error=1 ignore_noninstrumented_modules=1 symbolize=0";
}
