#include "daemon/compiler/bridge/cuda.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

static void note_args(const clang::FunctionDecl &source, Function &kernel)
{
    LLVMContext &context = kernel.getContext();
    SmallVector<Metadata *> names, types, qualifiers;
    for (const clang::ParmVarDecl *parameter : source.parameters()) {
        clang::QualType type = parameter->getType();
        std::string words = type.isRestrictQualified() ? "restrict " : "";
        std::string suffix;
        if (type->isPointerType() && !type->isFunctionPointerType()) {
            type = type->getPointeeType();
            words += type.getQualifiers().getAsString();
            suffix = "*";
        }
        std::string spelling =
            type.getUnqualifiedType().getAsString(source.getASTContext().getPrintingPolicy());
        names.push_back(MDString::get(context, parameter->getName()));
        types.push_back(MDString::get(context, spelling + suffix));
        qualifiers.push_back(MDString::get(context, StringRef(words).trim()));
    }
    kernel.setMetadata("kernel_arg_name", MDNode::get(context, names));
    kernel.setMetadata("kernel_arg_type", MDNode::get(context, types));
    kernel.setMetadata("kernel_arg_type_qual", MDNode::get(context, qualifiers));
}

static void note_name(const clang::FunctionDecl &source, Function &kernel)
{
    std::string name;
    raw_string_ostream stream(name);
    source.getNameForDiagnostic(stream, source.getASTContext().getPrintingPolicy(),
                                /*Qualified=*/true);
    kernel.addFnAttr(BRIDGE_KERNEL_NAME, name);
}

/* clang accepts the attribute for NVIDIA, and then emits nothing for it. */
static void note_cluster(const clang::FunctionDecl &source, Function &kernel)
{
    const auto *cluster = source.getAttr<clang::CUDAClusterDimsAttr>();
    if (!cluster || kernel.getCallingConv() != CallingConv::PTX_Kernel)
        return;
    auto extent = [&](const clang::Expr *axis) {
        return Twine(axis ? axis->EvaluateKnownConstInt(source.getASTContext()).getZExtValue() : 1)
            .str();
    };
    kernel.addFnAttr("nvvm.cluster_dim", extent(cluster->getX()) + "," + extent(cluster->getY()) +
                                             "," + extent(cluster->getZ()));
}

/* The prelude makes this annotation of __maxnreg__, which clang does not know. */
static void note_registers(const clang::FunctionDecl &source, Function &kernel)
{
    for (const auto *note : source.specific_attrs<clang::AnnotateAttr>()) {
        if (note->getAnnotation() != "jitc-maxnreg" || note->args_size() != 1)
            continue;
        if (auto count = (*note->args_begin())->getIntegerConstantExpr(source.getASTContext()))
            kernel.addFnAttr("nvvm.maxnreg", Twine(count->getZExtValue()).str());
    }
}

void bridge_annotate(void *code_generator)
{
    auto &generator = *static_cast<clang::CodeGenerator *>(code_generator);
    for (GlobalVariable &variable : generator.GetModule()->globals()) {
        const auto *source =
            dyn_cast_or_null<clang::VarDecl>(generator.GetDeclForMangledName(variable.getName()));
        if (source && source->hasAttr<clang::UsedAttr>() &&
            !source->hasAttr<clang::CUDASharedAttr>() &&
            !source->getType().isConstant(source->getASTContext()))
            variable.setExternallyInitialized(true);
    }
    for (Function &function : *generator.GetModule()) {
        if (function.isDeclaration() || !function.hasKernelCallingConv())
            continue;
        const auto *source = dyn_cast_or_null<clang::FunctionDecl>(
            generator.GetDeclForMangledName(function.getName()));
        if (!source)
            continue;
        note_name(*source, function);
        note_cluster(*source, function);
        note_registers(*source, function);
        if (source->getNumParams() == function.arg_size())
            note_args(*source, function);
    }
}

void bridge_restore_asm(LLVMModuleRef module)
{
    for (Function &function : *unwrap(module)) {
        for (Instruction &instruction : instructions(function)) {
            auto *call = dyn_cast<CallBase>(&instruction);
            const auto *old = call ? dyn_cast<InlineAsm>(call->getCalledOperand()) : nullptr;
            if (!old || !old->getAsmString().contains(BRIDGE_ASM_PERCENT))
                continue;
            std::string text(old->getAsmString());
            replace(text, BRIDGE_ASM_PERCENT, '%');
            call->setCalledOperand(InlineAsm::get(old->getFunctionType(), text,
                                                  old->getConstraintString(), old->hasSideEffects(),
                                                  old->isAlignStack(), old->getDialect()));
        }
    }
}

void bridge_erase_variables(LLVMModuleRef module_ref, const char *prefix)
{
    Module &module = *unwrap(module_ref);
    auto is_doomed = [&](Constant *global) { return global->getName().starts_with(prefix); };
    removeFromUsedLists(module, is_doomed);
    for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
        variable.removeDeadConstantUsers();
        if (is_doomed(&variable) && variable.use_empty())
            variable.eraseFromParent();
    }
}
