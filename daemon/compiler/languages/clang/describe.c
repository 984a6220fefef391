/* JITC_OUTPUT_DESCRIPTION, through libclang. That cannot be given a file system, and finds none in
 * the sandbox, so the usual front end runs first, and libclang gets what that read as unsaved
 * files. */
#include "daemon/compiler/languages/clang/clang.h"
#include "daemon/compiler/passes/kernels.h"
#include "daemon/compiler/pipeline/files.h"

#include <clang-c/Index.h>
#include <sys/param.h>
#include <uthash.h>

DEFINE_CLEANUP(CXIndex, clang_disposeIndex)
DEFINE_CLEANUP(CXTranslationUnit, clang_disposeTranslationUnit)
DEFINE_CLEANUP(CXDiagnostic, clang_disposeDiagnostic)

struct named {
    const char *name;
    jitc_kernel *kernel;
    UT_hash_handle hh;
};

struct description {
    struct compilation *comp;
    struct named *structs;
    struct named *kernels; /* by symbol */
    jitc_struct *current;  /* the one whose fields are being listed */
};

static struct named *find_named(struct named *table, const char *name)
{
    struct named *found = NULL;
    HASH_FIND_STR(table, name, found);
    return found;
}

static struct named *add_named(struct compilation *comp, struct named **table, const char *name)
{
    struct named *named = ARENA_NEW(&comp->arena, struct named, 1);
    named->name = name;
    HASH_ADD_STR(*table, name, named);
    return named;
}

static const char *keep(struct compilation *comp, CXString string)
{
    const char *copy = arena_strdup(&comp->arena, clang_getCString(string) ?: "");
    clang_disposeString(string);
    return copy;
}

static jitc_position position_of(struct compilation *comp, CXSourceLocation location)
{
    CXString file;
    jitc_position position = { 0 };
    clang_getPresumedLocation(location, &file, &position.line, &position.column);
    position.file = keep(comp, file);
    return position;
}

/* libclang answers with a negative code for a type that is incomplete or in error. */
static uint32_t or_zero(long long value)
{
    return (uint32_t)MAX(value, 0);
}

static const char *type_name(struct compilation *comp, CXType type)
{
    return keep(comp, clang_getTypeSpelling(clang_getUnqualifiedType(type)));
}

static void describe_type(struct description *description, CXType type);

static enum CXVisitorResult add_field(CXCursor cursor, CXClientData context)
{
    struct description *description = context;
    struct compilation *comp = description->comp;
    jitc_struct *owner = description->current;
    CXType type = clang_getCursorType(cursor);

    *COMPILATION_APPEND(comp, jitc_field, owner->fields, owner->field_count) = (jitc_field){
        .name = keep(comp, clang_getCursorSpelling(cursor)),
        .type = keep(comp, clang_getTypeSpelling(type)),
        .offset = or_zero(clang_Cursor_getOffsetOfField(cursor)) / 8,
        .size = or_zero(clang_Type_getSizeOf(type)),
    };
    describe_type(description, type);
    description->current = owner;
    return CXVisit_Continue;
}

/* Looks through typedefs, pointers and arrays, and keeps the name that the source uses. */
static CXType element_type(CXType type)
{
    for (;;) {
        CXType canonical = clang_getCanonicalType(type);
        CXType inner = clang_getPointeeType(type);
        if (inner.kind == CXType_Invalid)
            inner = clang_getArrayElementType(type);
        if (inner.kind == CXType_Invalid)
            inner = clang_getPointeeType(canonical);
        if (inner.kind == CXType_Invalid)
            inner = clang_getArrayElementType(canonical);
        if (inner.kind == CXType_Invalid)
            return type;
        type = inner;
    }
}

static void describe_type(struct description *description, CXType type)
{
    struct compilation *comp = description->comp;
    type = element_type(type);
    if (clang_getCanonicalType(type).kind != CXType_Record || clang_Type_getSizeOf(type) < 0)
        return;

    const char *name = type_name(comp, type);
    if (find_named(description->structs, name))
        return;
    add_named(comp, &description->structs, name);

    jitc_program *program = &comp->program;
    description->current =
        COMPILATION_APPEND(comp, jitc_struct, program->structs, program->struct_count);
    description->current->name = name;
    description->current->size = or_zero(clang_Type_getSizeOf(type));
    description->current->alignment = or_zero(clang_Type_getAlignOf(type));
    clang_Type_visitFields(clang_getCanonicalType(type), add_field, description);
}

/* If the source has errors, the front end lists no kernels, so their arguments stay unknown. */
static void describe_kernel(struct description *description, CXCursor function)
{
    struct compilation *comp = description->comp;
    jitc_program *program = &comp->program;
    struct named *listed =
        find_named(description->kernels, keep(comp, clang_Cursor_getMangling(function)));
    jitc_kernel *kernel =
        listed ? listed->kernel
               : COMPILATION_APPEND(comp, jitc_kernel, program->kernels, program->kernel_count);
    if (!listed)
        kernel->name = keep(comp, clang_getCursorSpelling(function));
    kernel->position = position_of(comp, clang_getCursorLocation(function));

    for (int i = 0; i < clang_Cursor_getNumArguments(function); i++)
        describe_type(description,
                      clang_getCursorType(clang_Cursor_getArgument(function, (unsigned)i)));
}

static enum CXChildVisitResult find_global_attribute(CXCursor cursor, UNUSED CXCursor parent,
                                                     UNUSED CXClientData context)
{
    return cursor.kind == CXCursor_CUDAGlobalAttr ? CXChildVisit_Break : CXChildVisit_Continue;
}

/* libclang has no name for the calling convention of OpenCL's kernels. */
static bool is_kernel(CXCursor function)
{
    return clang_getFunctionTypeCallingConv(clang_getCursorType(function)) ==
               CXCallingConv_Unexposed ||
           clang_visitChildren(function, find_global_attribute, NULL);
}

static enum CXChildVisitResult visit_declaration(CXCursor cursor, UNUSED CXCursor parent,
                                                 CXClientData context)
{
    struct description *description = context;
    if (cursor.kind == CXCursor_Namespace || cursor.kind == CXCursor_LinkageSpec)
        return CXChildVisit_Recurse;
    if (cursor.kind == CXCursor_FunctionDecl && clang_isCursorDefinition(cursor) &&
        is_kernel(cursor))
        describe_kernel(description, cursor);
    return CXChildVisit_Continue;
}

static void add_fixits(struct compilation *comp, CXDiagnostic from, jitc_diagnostic *to)
{
    for (unsigned i = 0; i < clang_getDiagnosticNumFixIts(from); i++) {
        CXSourceRange range;
        jitc_fixit *fixit = COMPILATION_APPEND(comp, jitc_fixit, to->fixits, to->fixit_count);
        fixit->replacement = keep(comp, clang_getDiagnosticFixIt(from, i, &range));
        fixit->start = position_of(comp, clang_getRangeStart(range));
        fixit->end = position_of(comp, clang_getRangeEnd(range));
    }
}

/* A diagnostic's notes follow it. Returns whether there was an error. */
static bool add_diagnostics(struct compilation *comp, CXDiagnosticSet set)
{
    jitc_program *program = &comp->program;
    bool failed = false;
    for (unsigned i = 0; i < clang_getNumDiagnosticsInSet(set); i++) {
        CLEANUP(clang_disposeDiagnosticp) CXDiagnostic from = clang_getDiagnosticInSet(set, i);
        enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(from);
        jitc_diagnostic *to = COMPILATION_APPEND(comp, jitc_diagnostic, program->diagnostics,
                                                 program->diagnostic_count);
        to->severity = severity >= CXDiagnostic_Error     ? JITC_SEVERITY_ERROR
                       : severity == CXDiagnostic_Warning ? JITC_SEVERITY_WARNING
                                                          : JITC_SEVERITY_NOTE;
        to->position = position_of(comp, clang_getDiagnosticLocation(from));
        to->message = keep(comp, clang_getDiagnosticSpelling(from));
        to->option = keep(comp, clang_getDiagnosticOption(from, NULL));
        add_fixits(comp, from, to);

        unsigned style = clang_defaultDiagnosticDisplayOptions();
        buffer_printf(&comp->log, "%s\n", keep(comp, clang_formatDiagnostic(from, style)));
        add_diagnostics(comp, clang_getChildDiagnostics(from));
        failed |= to->severity == JITC_SEVERITY_ERROR;
    }
    return failed;
}

/* libclang takes the arguments of clang's driver, which must itself know the language. */
static struct clang_args driver_args(struct compilation *comp, const struct clang_args *args)
{
    struct clang_args driver = { 0 };
    /* For HIP the driver's target is the host. */
    bool is_hip = args->count > 1 && string_equal(args->items[1], "hip");
    CLANG_ARGS_ADD(comp, &driver, "-target", is_hip ? MULTIARCH : comp->target.source.triple,
                   "-nostdinc", "-nogpuinc", "-nogpulib", "-cl-no-stdinc", "--offload-device-only",
                   "-Wno-unused-command-line-argument");
    for (size_t i = 0; i < args->count; i++) {
        if (i == 0 && string_equal(args->items[i], "-x"))
            CLANG_ARGS_ADD(comp, &driver, "-x", args->items[++i]);
        else
            CLANG_ARGS_ADD(comp, &driver, "-Xclang", args->items[i]);
    }
    return driver;
}

static CXTranslationUnit parse(struct compilation *comp, CXIndex index,
                               const struct clang_args *args)
{
    size_t count = 0;
    const struct source_file *const *found = files_found(comp, &count);
    struct CXUnsavedFile *files = ARENA_NEW(&comp->arena, struct CXUnsavedFile, count);
    for (size_t i = 0; i < count; i++)
        files[i] = (struct CXUnsavedFile){ found[i]->path, found[i]->contents.data,
                                           found[i]->contents.size };

    struct clang_args driver = driver_args(comp, args);
    return clang_parseTranslationUnit(index, clang_source_path(comp), driver.items,
                                      (int)driver.count, files, (unsigned)count,
                                      CXTranslationUnit_None);
}

/* This run's log is dropped, because libclang reports the same diagnostics. */
static int run_front_end(struct compilation *comp, const struct clang_args *args)
{
    LLVMModuleRef module = NULL;
    int r = clang_compile(comp, args, &module);
    if (r == 0)
        kernels_list(comp, module);
    buffer_truncate(&comp->log, 0);
    return r == JITC_ERROR_REJECTED ? 0 : r;
}

static void describe_declarations(struct compilation *comp, CXTranslationUnit unit)
{
    struct description description = { .comp = comp };
    for (size_t i = 0; i < comp->program.kernel_count; i++)
        add_named(comp, &description.kernels, compilation_kernel(comp, i)->symbol)->kernel =
            compilation_kernel(comp, i);
    clang_visitChildren(clang_getTranslationUnitCursor(unit), visit_declaration, &description);
    HASH_CLEAR(hh, description.structs);
    HASH_CLEAR(hh, description.kernels);
}

int clang_describe(struct compilation *comp, const struct clang_args *args)
{
    int r = run_front_end(comp, args);
    if (r < 0)
        return r;

    CLEANUP(clang_disposeIndexp) CXIndex index = clang_createIndex(false, false);
    /* A crash must end the worker, not leave it running in an unknown state. */
    clang_toggleCrashRecovery(false);
    CLEANUP(clang_disposeTranslationUnitp) CXTranslationUnit unit = parse(comp, index, args);
    if (!unit)
        return compilation_fail(comp, JITC_ERROR_CRASHED, "libclang could not parse the source");

    describe_declarations(comp, unit);
    return add_diagnostics(comp, clang_getDiagnosticSetFromTU(unit)) ? JITC_ERROR_REJECTED : 0;
}
