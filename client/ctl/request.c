#include "client/ctl/request.h"

#include "client/ctl/constant.h"
#include "client/ctl/file.h"
#include "client/ctl/print.h"

#include <sys/param.h>

enum {
    OPTION_OPTIONS = OPTION_FIRST,
    OPTION_NAME,
    OPTION_HEADER,
    OPTION_NO_FILESYSTEM,
    OPTION_EXTENSIONS,
    OPTION_NAME_EXPRESSION,
    OPTION_CONSTANT,
    OPTION_LINK,
    OPTION_NVIDIA_OPENCL,
    OPTION_NO_CACHE,
    OPTION_TIMEOUT,
};

/* clang-format off */
static const struct argp_option request_option_table[] = {
    { "target", 't', "TARGET", 0, "gfx1030, gfx90a:xnack-, sm_90, host, spirv, ...", 0 },
    { "language", 'x', "NAME", 0,
      "opencl, cuda, hip, llvm, spirv, glsl or hlsl; by default, as the extension says", 0 },
    { "options", OPTION_OPTIONS, "TEXT", 0,
      "Build options as one string, as a program gives them to clBuildProgram", 0 },
    { "name", OPTION_NAME, "PATH", 0, "Compile the source as if it were at PATH", 0 },
    { "header", OPTION_HEADER, "NAME[=FILE]", 0, "Send FILE as the in-memory header NAME", 0 },
    { "no-filesystem", OPTION_NO_FILESYSTEM, NULL, 0, "Include only in-memory headers", 0 },
    { "extensions", OPTION_EXTENSIONS, "LIST", 0,
      "Exactly the device's OpenCL extensions and features, between spaces", 0 },
    { "name-expression", OPTION_NAME_EXPRESSION, "TEXT", 0,
      "Instantiate a CUDA or HIP template, and report its symbol", 0 },
    { "constant", OPTION_CONSTANT, "ID=VALUE", 0,
      "Set a specialization constant: true, 7, -7, 1.5, double:1.5, long:-7", 0 },
    { "link", OPTION_LINK, NULL, 0, "Link the FILEs, made with --emit object", 0 },
    { "nvidia-opencl", OPTION_NVIDIA_OPENCL, NULL, 0,
      "Make a cubin for NVIDIA's OpenCL driver, not for cuModuleLoad", 0 },
    { "no-cache", OPTION_NO_CACHE, NULL, 0, "Compile afresh, and store nothing", 0 },
    { "timeout", OPTION_TIMEOUT, "TIME", 0, "Give up after TIME (default: 15m)", 0 },
    { 0 },
};

static const struct {
    const char *extension;
    enum jitc_language language;
} extensions[] = {
    { ".cl", JITC_LANGUAGE_OPENCL },  { ".cu", JITC_LANGUAGE_CUDA },
    { ".hip", JITC_LANGUAGE_HIP },    { ".ll", JITC_LANGUAGE_LLVM },
    { ".bc", JITC_LANGUAGE_LLVM },    { ".spv", JITC_LANGUAGE_SPIRV },
    { ".hlsl", JITC_LANGUAGE_HLSL },  { ".glsl", JITC_LANGUAGE_GLSL },
    { ".comp", JITC_LANGUAGE_GLSL },  { ".vert", JITC_LANGUAGE_GLSL },
    { ".frag", JITC_LANGUAGE_GLSL },  { ".geom", JITC_LANGUAGE_GLSL },
    { ".tesc", JITC_LANGUAGE_GLSL },  { ".tese", JITC_LANGUAGE_GLSL },
    { ".task", JITC_LANGUAGE_GLSL },  { ".mesh", JITC_LANGUAGE_GLSL },
    { ".rgen", JITC_LANGUAGE_GLSL },  { ".rint", JITC_LANGUAGE_GLSL },
    { ".rahit", JITC_LANGUAGE_GLSL }, { ".rchit", JITC_LANGUAGE_GLSL },
    { ".rmiss", JITC_LANGUAGE_GLSL }, { ".rcall", JITC_LANGUAGE_GLSL },
};
/* clang-format on */

int request_language_of(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i].extension) == 0)
            return (int)extensions[i].language;
    return -ENOENT;
}

static jitc_input read_input(const char *name, const char *path)
{
    struct span contents = file_read(path);
    return (jitc_input){ .name = name, .data = contents.data, .size = contents.size };
}

static void add_header(struct request_options *options, const char *text)
{
    jitc_request *request = &options->request;
    const char *equals = strrchr(text, '=');
    const char *name = equals ? ctl_format("%.*s", (int)(equals - text), text) : text;
    const char *path = equals ? equals + 1 : text;
    options->header_files[request->header_count] = path;
    ((jitc_input *)request->headers)[request->header_count++] = read_input(name, path);
}

static uint32_t parse_timeout(const char *text)
{
    uint64_t ms = howmany(ctl_parse_duration("--timeout", text), US_PER_MS);
    if (ms == 0)
        ctl_fail(EXIT_USAGE, "--timeout takes a time above zero");
    return (uint32_t)MIN(ms, UINT32_MAX);
}

/* Each list gets room for every word of the command line, which none can exceed. */
static void make_lists(struct request_options *options, size_t room)
{
    options->files = CTL_NEW(const char *, room);
    options->header_files = CTL_NEW(const char *, room);
    options->request.headers = CTL_NEW(jitc_input, room);
    options->request.name_expressions = CTL_NEW(const char *, room);
    options->request.constants = CTL_NEW(jitc_constant, room);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct request_options *options = state->input;
    jitc_request *request = &options->request;
    switch (key) {
    case ARGP_KEY_INIT:
        make_lists(options, (size_t)state->argc);
        break;
    case ARGP_KEY_ARG:
        options->files[options->file_count++] = value;
        break;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a source file, or - for standard input");
        break;
    case 't':
        request->target = value;
        break;
    case 'x':
    case OPTION_LINK:
        request->language = ctl_parse_choice("--language", value ?: "link", language_names);
        options->has_language = true;
        break;
    case OPTION_OPTIONS:
        request->options = request->options ? ctl_format("%s %s", request->options, value) : value;
        break;
    case OPTION_NAME:
        request->name = value;
        break;
    case OPTION_HEADER:
        add_header(options, value);
        break;
    case OPTION_EXTENSIONS:
        request->extensions = value;
        break;
    case OPTION_NAME_EXPRESSION:
        ((const char **)request->name_expressions)[request->name_expression_count++] = value;
        break;
    case OPTION_CONSTANT:
        ((jitc_constant *)request->constants)[request->constant_count++] = constant_parse(value);
        break;
    case OPTION_NO_FILESYSTEM:
        request->flags |= JITC_NO_FILESYSTEM;
        break;
    case OPTION_NVIDIA_OPENCL:
        request->flags |= JITC_NVIDIA_OPENCL;
        break;
    case OPTION_NO_CACHE:
        request->flags |= JITC_NO_CACHE;
        break;
    case OPTION_TIMEOUT:
        request->timeout_ms = parse_timeout(value);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp request_argp = { .options = request_option_table, .parser = parse_option };

/* A plain word stays as it is, so that the key is the one that a program's own request has. */
static void add_word(struct buffer *options, const char *word)
{
    bool is_plain = *word && !strpbrk(word, " \t\r\n\v\f\"'\\");
    if (options->size > 0)
        buffer_add_string(options, " ");
    if (is_plain) {
        buffer_add_string(options, word);
        return;
    }
    buffer_add_string(options, "\"");
    for (; *word; word++) {
        if (*word == '"' || *word == '\\')
            buffer_add_string(options, "\\");
        buffer_add(options, word, 1);
    }
    buffer_add_string(options, "\"");
}

const char *request_add_options(const char *options, char *const *words)
{
    CLEANUP(buffer_free) struct buffer all = { 0 };
    buffer_add_string(&all, options ?: "");
    for (; *words; words++)
        add_word(&all, *words);
    return ctl_keep(&all);
}

static void read_objects(struct request_options *options)
{
    jitc_input *objects = CTL_NEW(jitc_input, options->file_count);
    for (size_t i = 0; i < options->file_count; i++)
        objects[i] = read_input(options->files[i], options->files[i]);
    options->request.objects = objects;
    options->request.object_count = options->file_count;
}

static void read_source(struct request_options *options)
{
    jitc_request *request = &options->request;
    const char *path = options->files[0];
    if (options->file_count > 1)
        ctl_fail(EXIT_USAGE, "'%s' is a second source file; build options go after '--'",
                 options->files[1]);

    struct span source = file_read(path);
    request->source = source.data;
    request->source_size = source.size;
    if (options->has_language)
        return;

    int language = request_language_of(request->name);
    if (language < 0)
        language = request_language_of(path);
    if (language < 0 && !file_is_standard(path))
        ctl_fail(EXIT_USAGE, "the name '%s' does not tell its language; give --language", path);
    request->language = language < 0 ? JITC_LANGUAGE_OPENCL : (uint32_t)language;
}

const jitc_request *request_finish(struct request_options *options, char **build_options)
{
    jitc_request *request = &options->request;
    if (string_is_empty(request->target))
        ctl_fail(EXIT_USAGE, "give a --target; 'jitcctl targets' lists them");

    request->struct_size = sizeof(*request);
    request->options = request_add_options(request->options, build_options);
    if (!request->name)
        request->name = file_is_standard(options->files[0]) ? "<stdin>" : options->files[0];
    if (request->language == JITC_LANGUAGE_LINK)
        read_objects(options);
    else
        read_source(options);
    return request;
}

/* Returns whether the source was rejected, and exits on any other failure. */
static bool check_outcome(const jitc_request *request, int code)
{
    if (code == JITC_ERROR_CRASHED || code == JITC_ERROR_HUNG || code == JITC_ERROR_MEMORY) {
        struct digest key = request_key(request);
        ctl_fail(EXIT_SERVICE, "%s\n'jitcctl reproduce %s -o DIR' saves it for a bug report",
                 jitc_last_error(), show_key(&key));
    }
    if (code != JITC_ERROR_REJECTED)
        ctl_check(code);
    return code == JITC_ERROR_REJECTED;
}

jitc_result *request_compile(const jitc_request *request, const struct file_list *recorded,
                             struct file_list *ret_lookups, bool *ret_rejected)
{
    jitc_result *result = NULL;
    int code = client_compile(ctl_client(), request, recorded, &ctl_arena, ret_lookups, &result);
    *ret_rejected = check_outcome(request, code);
    if (!recorded)
        constants_check(result);
    return result;
}
