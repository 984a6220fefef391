/* Reads a module. SPIRV-Tools validates and splits its words, and this file indexes them. */
#include "daemon/compiler/languages/spirv/module.h"

#include <byteswap.h>
#include <spirv-tools/libspirv.h> /* It defines a variable, so only one file may include it. */
#include <stdio.h>
#include <utlist.h>

#define HEADER_VERSION 1
#define HEADER_BOUND 3
#define MAX_BOUND 0x3fffff /* the specification's */

#define NEWEST_VERSION 0x10600
#define NEWEST_VULKAN "vulkan1.4"
#define TOO_OLD "the validator, SPIRV-Tools %s, is too old "

#define FIRST_WORD(opcode, size) ((size) << SpvWordCountShift | SpvOp##opcode)
#define PROBE_HEADER SpvMagicNumber, NEWEST_VERSION, 0, 1, 0

/* Whether the module holds OpenCL kernels. Its capabilities come first. */
static bool declares_kernels(const struct spirv *s)
{
    const uint32_t capability = FIRST_WORD(Capability, 2U);

    for (size_t i = HEADER_WORDS; i + 1 < s->n_words && s->words[i] == capability; i += 2)
        if (s->words[i + 1] == SpvCapabilityKernel)
            return true;
    return false;
}

void reader_load(struct spirv *s, const void *data, size_t size)
{
    s->n_words = size / sizeof(uint32_t);
    if (s->n_words < HEADER_WORDS)
        spirv_fail(s, "not a SPIR-V module: it has only %zu bytes", size);
    s->words = memcpy(NEW(s, uint32_t, s->n_words), data, s->n_words * sizeof(uint32_t));

    if (s->words[0] == bswap_32(SpvMagicNumber))
        for (size_t i = 0; i < s->n_words; i++)
            s->words[i] = bswap_32(s->words[i]);
    if (s->words[0] != SpvMagicNumber)
        spirv_fail(s, "not a SPIR-V module: it does not begin with the magic number");
    if (size % sizeof(uint32_t) != 0)
        spirv_fail(s, "invalid SPIR-V: %zu bytes are not a whole number of words", size);

    s->bound = s->words[HEADER_BOUND];
    if (s->bound > MAX_BOUND)
        spirv_fail(s, "invalid SPIR-V: its ids go up to %u, and the limit is %u", s->bound,
                   MAX_BOUND);
    s->is_opencl = declares_kernels(s);
}

/* Returns NULL for a success, or else the message. */
static const char *problem_of(struct spirv *s, spv_result_t result, spv_diagnostic diagnostic)
{
    char *problem =
        spirv_format(s, "%.800s", diagnostic ? diagnostic->error : "it cannot be parsed");

    spvDiagnosticDestroy(diagnostic);
    for (size_t n = strlen(problem); n > 0 && problem[n - 1] == '\n'; n--)
        problem[n - 1] = '\0';
    return result == SPV_SUCCESS ? NULL : problem;
}

/* Older versions of SPIRV-Tools lack these. */
__attribute__((weak)) void spvValidatorOptionsSetAllowOffsetTextureOperand(spv_validator_options,
                                                                           bool);
__attribute__((weak)) void spvValidatorOptionsSetAllowVulkan32BitBitwise(spv_validator_options,
                                                                         bool);

/* Validates for a device that has every feature. */
static const char *find_problem(struct spirv *s, spv_target_env environment)
{
    spv_context context = spvContextCreate(environment);
    spv_validator_options options = spvValidatorOptionsCreate();
    spv_diagnostic diagnostic = NULL;

    spvValidatorOptionsSetScalarBlockLayout(options, true);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(options, true);
    spvValidatorOptionsSetAllowLocalSizeId(options, true);
    if (spvValidatorOptionsSetAllowOffsetTextureOperand)
        spvValidatorOptionsSetAllowOffsetTextureOperand(options, true);
    if (spvValidatorOptionsSetAllowVulkan32BitBitwise)
        spvValidatorOptionsSetAllowVulkan32BitBitwise(options, true);
    /* Friendly names cost a pass over every module, only to improve the message for a bad one. */
    spvValidatorOptionsSetFriendlyNames(options, false);
    spv_result_t result = spvValidateWithOptions(
        context, options, &(spv_const_binary_t){ s->words, s->n_words }, &diagnostic);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    return problem_of(s, result, diagnostic);
}

/* Whether SPIRV-Tools can parse an instruction whose first operand is @enumerant. */
static bool knows_enumerant(uint32_t first_word, uint32_t enumerant)
{
    const uint32_t module[] = { PROBE_HEADER, first_word, enumerant, 0 };
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_result_t result = spvBinaryParse(context, NULL, module,
                                         HEADER_WORDS + raw_size(&first_word), NULL, NULL, NULL);

    spvContextDestroy(context);
    return result == SPV_SUCCESS;
}

/* The validator warns of an extension that it does not know, in a module that is otherwise empty.
 */
static bool knows_extension(const uint32_t *instruction)
{
    static const uint32_t before[] = { PROBE_HEADER, FIRST_WORD(Capability, 2), SpvCapabilityShader,
                                       FIRST_WORD(Capability, 2), SpvCapabilityLinkage };
    static const uint32_t after[] = { FIRST_WORD(MemoryModel, 3), SpvAddressingModelLogical,
                                      SpvMemoryModelGLSL450 };
    CLEANUP(buffer_free) struct buffer module = { 0 };
    buffer_add(&module, before, sizeof(before));
    buffer_add(&module, instruction, raw_size(instruction) * sizeof(uint32_t));
    buffer_add(&module, after, sizeof(after));

    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_diagnostic diagnostic = NULL;
    spv_result_t result = spvValidateBinary(context, (const uint32_t *)module.data,
                                            module.size / sizeof(uint32_t), &diagnostic);
    bool warns = result == SPV_SUCCESS && diagnostic;
    spvDiagnosticDestroy(diagnostic);
    spvContextDestroy(context);
    return !warns;
}

static void mask_new_languages(struct spirv *s)
{
    RAW_FOREACH (s, at) {
        if (raw_opcode(at) == SpvOpFunction)
            break;
        if (raw_opcode(at) == SpvOpSource && raw_size(at) > 1 && at[1] > SpvSourceLanguageHLSL &&
            !knows_enumerant(FIRST_WORD(Source, 3), at[1]))
            mask_word(s, &at[1], SpvSourceLanguageUnknown);
    }
}

/* Whatever is added to SPIR-V comes with a version, an extension or a capability. Returns the first
 * of those that the module declares and SPIRV-Tools do not know, or NULL. */
static const char *find_novelty(struct spirv *s)
{
    uint32_t version = s->words[HEADER_VERSION];
    const char *capability = NULL;

    if (version > NEWEST_VERSION && (version & 0xff0000ff) == 0)
        return spirv_format(s, "SPIR-V %u.%u", version >> 16, version >> 8 & 0xff);
    RAW_FOREACH (s, at) {
        if (raw_opcode(at) == SpvOpCapability && raw_size(at) == 2 && !capability &&
            !knows_enumerant(*at, at[1]))
            capability = spirv_format(s, "Capability %s", spirv_name(s, "Capability", at[1]));
        if (raw_opcode(at) == SpvOpExtension && !knows_extension(at))
            return spirv_format(s, "%.*s", (int)MIN((raw_size(at) - 1) * sizeof(*at), 100),
                                (const char *)&at[1]);
    }
    return capability;
}

void reader_validate(struct spirv *s)
{
    spv_target_env environment = s->is_opencl ? SPV_ENV_UNIVERSAL_1_6 : SPV_ENV_VULKAN_1_3;
    bool is_current = spirv_tools_know_environment(NEWEST_VULKAN);
    if (is_current && !s->is_opencl)
        spvParseTargetEnv(NEWEST_VULKAN, &environment);

    mask_new_languages(s);
    const char *problem = find_problem(s, environment);
    if (problem && mask_non_semantic(s))
        problem = find_problem(s, environment);
    if (!problem)
        return;

    const char *novelty = find_novelty(s);
    if (novelty)
        spirv_fail(s, TOO_OLD "for this module, which uses %s; it says: %s", spirv_tools_version(),
                   novelty, problem);
    if (s->is_opencl || find_problem(s, SPV_ENV_UNIVERSAL_1_6))
        spirv_fail(s, "invalid SPIR-V: %s", problem);
    if (is_current)
        spirv_fail(s, "the module breaks a rule of Vulkan: %s", problem);
    spirv_fail(s, TOO_OLD "to tell whether a later Vulkan allows what 1.3 does not: %s",
               spirv_tools_version(), problem);
}

bool spirv_tools_know_environment(const char *name)
{
    return spvParseTargetEnv(name, &(spv_target_env){ 0 });
}

struct parser {
    struct spirv *s;
    size_t position;
    struct function *function; /* the one that is open */
    struct function **next_function;
};

void reader_add_reference(struct spirv *s, struct reference **list, uint32_t id)
{
    struct reference *reference = NEW(s, struct reference, 1);

    reference->id = id;
    LL_PREPEND(*list, reference);
}

/* Only the grammar tells an id from a literal, so references are gathered by the parser. */
static void note_references(struct parser *parser, const spv_parsed_instruction_t *parsed)
{
    struct spirv *s = parser->s;

    if (parsed->opcode == SpvOpFunctionCall)
        reader_add_reference(s, &parser->function->references, parsed->words[3]);

    for (unsigned i = 0; i < parsed->num_operands; i++) {
        uint32_t id = parsed->words[parsed->operands[i].offset];

        if (parsed->operands[i].type != SPV_OPERAND_TYPE_ID || id >= s->bound ||
            !s->definitions[id].variable)
            continue;
        reader_add_reference(s, &parser->function->references, id);
        if (parsed->opcode == SpvOpArrayLength)
            s->definitions[id].variable->length_is_queried = true;
    }
}

/* An untyped variable may name the type of its contents, and does if it is a binding. */
static bool declares_variable(const struct instruction *instruction)
{
    return instruction->opcode == SpvOpVariable ||
           ((uint32_t)instruction->opcode == OP_UNTYPED_VARIABLE && instruction->count > 1);
}

static void note_structure(struct parser *parser, const struct instruction *instruction)
{
    struct spirv *s = parser->s;
    struct definition *definition = &s->definitions[instruction->id];

    if (instruction->opcode == SpvOpFunction) {
        parser->function = definition->function = NEW(s, struct function, 1);
        parser->function->first = parser->function->end = instruction;
        *parser->next_function = parser->function;
        parser->next_function = &parser->function->next;
        s->n_functions++;
    } else if (instruction->opcode == SpvOpFunctionEnd && parser->function) {
        parser->function->end = instruction;
        parser->function = NULL;
    } else if (declares_variable(instruction) && !parser->function) {
        definition->variable = NEW(s, struct variable, 1);
        definition->variable->instruction = instruction;
        definition->variable->index = s->n_variables++;
        DL_APPEND(s->variables, definition->variable);
    }
}

static spv_result_t on_instruction(void *data, const spv_parsed_instruction_t *parsed)
{
    struct parser *parser = data;
    struct spirv *s = parser->s;
    unsigned skipped = 1 + (parsed->type_id != 0) + (parsed->result_id != 0);

    if (parsed->result_id >= s->bound)
        return SPV_ERROR_INVALID_ID;

    struct instruction *instruction = &s->instructions[s->n_instructions++];
    *instruction = (struct instruction){
        .opcode = parsed->opcode,
        .type = parsed->type_id,
        .id = parsed->result_id,
        .operands = s->words + parser->position + skipped,
        .count = parsed->num_words - skipped,
        .position = parser->position,
    };
    parser->position += parsed->num_words;

    if (instruction->id)
        s->definitions[instruction->id].instruction = instruction;
    note_structure(parser, instruction);
    if (parser->function)
        note_references(parser, parsed);
    return SPV_SUCCESS;
}

static size_t count_instructions(const struct spirv *s)
{
    size_t n = 0;

    for (size_t i = HEADER_WORDS; i < s->n_words; i += s->words[i] >> SpvWordCountShift ?: 1)
        n++;
    return n;
}

static void split_instructions(struct spirv *s)
{
    struct parser parser = { .s = s, .position = HEADER_WORDS, .next_function = &s->functions };
    spv_diagnostic diagnostic = NULL;

    /* The bound can be far above the ids in use, and calloc() uses no memory for the rest. */
    s->definitions = arena_adopt(&s->comp->arena, calloc(s->bound + 1, sizeof(*s->definitions)));
    s->instructions = NEW(s, struct instruction, count_instructions(s));

    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_result_t result =
        spvBinaryParse(context, &parser, s->words, s->n_words, NULL, on_instruction, &diagnostic);
    spvContextDestroy(context);

    const char *problem = problem_of(s, result, diagnostic);
    if (problem)
        spirv_fail(s, "invalid SPIR-V: %s", problem);
}

static void attach(struct spirv *s, struct decoration **list, struct decoration decoration)
{
    struct decoration *copy = NEW(s, struct decoration, 1);

    *copy = decoration;
    LL_PREPEND(*list, copy);
}

static struct decoration decoration_at(struct spirv *s, unsigned n, uint32_t member)
{
    return (struct decoration){
        .kind = word(s, n),
        .value = n + 1 < s->at->count ? word(s, n + 1) : 0,
        .member = member,
        .instruction = s->at,
    };
}

static void apply_group(struct spirv *s, bool to_members)
{
    const struct decoration *group = definition_get(s, word(s, 0))->decorations;

    for (unsigned n = 1; n < s->at->count; n += 1 + to_members) {
        struct definition *target = definition_get(s, word(s, n));

        for (const struct decoration *decoration = group; decoration;
             decoration = decoration->next) {
            struct decoration copy = *decoration;

            copy.member = to_members ? word(s, n + 1) : 0;
            attach(s, to_members ? &target->member_decorations : &target->decorations, copy);
        }
    }
}

static void read_entry_point(struct spirv *s)
{
    struct entry_point *entry = NEW(s, struct entry_point, 1);
    unsigned n;

    entry->instruction = s->at;
    entry->model = word(s, 0);
    entry->function = definition_get(s, word(s, 1))->function;
    if (!entry->function)
        spirv_fail(s, "an entry point is not a function");
    entry->name = instruction_string(s, s->at, 2, &n);
    for (; n < s->at->count; n++)
        reader_add_reference(s, &entry->interface, word(s, n));

    s->has_fragment_shader |= entry->model == SpvExecutionModelFragment;
    DL_APPEND(s->entry_points, entry);
}

static void read_mode(struct spirv *s)
{
    struct function *function = definition_get(s, word(s, 0))->function;
    struct mode *mode = NEW(s, struct mode, 1);

    if (!function)
        spirv_fail(s, "an execution mode is not that of a function");
    mode->instruction = s->at;
    LL_PREPEND(function->modes, mode);
}

static void read_annotation(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpCapability:
        s->interpolates_anew |= word(s, 0) == SpvCapabilityInterpolationFunction;
        break;
    case SpvOpEntryPoint:
        read_entry_point(s);
        break;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        read_mode(s);
        break;
    case SpvOpSource:
        s->is_hlsl |= word(s, 0) == SpvSourceLanguageHLSL;
        break;
    case SpvOpName:
        definition_get(s, word(s, 0))->name = instruction_string(s, s->at, 1, NULL);
        break;
    case SpvOpMemberName: {
        struct member_name *name = NEW(s, struct member_name, 1);
        name->instruction = s->at;
        LL_PREPEND(definition_get(s, word(s, 0))->member_names, name);
        break;
    }
    case SpvOpDecorate:
    case SpvOpDecorateId:
        attach(s, &definition_get(s, word(s, 0))->decorations, decoration_at(s, 1, 0));
        if (word(s, 1) == SpvDecorationBuiltIn && word(s, 2) == SpvBuiltInWorkgroupSize &&
            !definition_get(s, word(s, 0))->variable)
            s->workgroup_size = word(s, 0);
        break;
    case SpvOpMemberDecorate:
        attach(s, &definition_get(s, word(s, 0))->member_decorations,
               decoration_at(s, 2, word(s, 1)));
        break;
    case SpvOpGroupDecorate:
    case SpvOpGroupMemberDecorate:
        apply_group(s, s->at->opcode == SpvOpGroupMemberDecorate);
        break;
    default:
        break;
    }
}

void reader_parse(struct spirv *s)
{
    split_instructions(s);
    s->first_function = s->functions ? s->functions->first : s->instructions + s->n_instructions;
    for (s->at = s->instructions; s->at < s->first_function; s->at++)
        read_annotation(s);
    s->at = NULL;
}

int spirv_disassemble(struct compilation *comp, struct buffer *binary)
{
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_text text = NULL;
    spv_result_t result = spvBinaryToText(
        context, (const uint32_t *)binary->data, binary->size / sizeof(uint32_t),
        SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES, &text, NULL);
    spvContextDestroy(context);
    if (result != SPV_SUCCESS)
        return compilation_reject(comp, "SPIRV-Tools %s is too old to disassemble this module",
                                  spirv_tools_version());

    buffer_truncate(binary, 0);
    buffer_add(binary, text->str, text->length);
    spvTextDestroy(text);
    return 0;
}

const char *spirv_tools_version(void)
{
    return spvSoftwareVersionString();
}
