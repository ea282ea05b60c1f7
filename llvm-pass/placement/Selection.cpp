// SPDX-License-Identifier: MIT

#include "placement/Selection.h"
#include "common/Classifier.h"
#include "placement/Flips.h"
#include "placement/Listed.h"
#include "placement/Placement.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace smaplab {
namespace {

constexpr StringLiteral OptedInAttribute = "smap-opted-in";
constexpr StringLiteral OptOutAttribute = "smap_opt_out";
constexpr StringLiteral OptInAttribute = "smap_opt_in";
constexpr StringLiteral Annotations = "llvm.global.annotations";

/// Kbuild also compiles the vDSO and the real-mode code, which must not flip.
bool runsOutsideKernel(const Module &M) {
  return Triple(M.getTargetTriple()).getArch() == Triple::x86 ||
         M.getCodeModel().value_or(CodeModel::Kernel) != CodeModel::Kernel;
}

/// Entry, idle and early boot code runs while AC is the kernel's business.
/// Only its author can tell that a noinstr function has room for flips.
bool cannotBeInstrumented(const Function &F) {
  static constexpr StringLiteral Sections[] = {".entry", ".head", ".cpuidle"};
  if (F.getSection().starts_with(".noinstr") &&
      !F.hasFnAttribute(OptInAttribute))
    return true;
  return F.hasFnAttribute(Attribute::Naked) ||
         any_of(Sections, [&](StringRef Prefix) {
           return F.getSection().starts_with(Prefix);
         });
}

void turnAnnotationsIntoAttributes(Module &M) {
  GlobalVariable *Table = M.getNamedGlobal(Annotations);
  if (!Table)
    return;
  for (Value *Operand : Table->getInitializer()->operands()) {
    auto *Row = cast<ConstantStruct>(Operand);
    auto *F = dyn_cast<Function>(Row->getOperand(0));
    auto *Text = dyn_cast<ConstantDataArray>(
        cast<GlobalVariable>(Row->getOperand(1))->getInitializer());
    if (F && Text &&
        is_contained({OptOutAttribute, OptInAttribute}, Text->getAsCString()))
      F->addFnAttr(Text->getAsCString());
  }
}

/// Whether \p U leads only to the annotation table, which is never emitted.
bool isOnlyAnnotation(const User *U) {
  if (isa<GlobalValue>(U))
    return U->getName() == Annotations;
  return isa<Constant>(U) && all_of(U->users(), isOnlyAnnotation);
}

/// The functions that will hold a call on another stack, even if by inlining.
FunctionSet findStackSwitchers(Module &M, Classifier &Kinds) {
  FunctionSet Found;
  for (Function &F : M)
    if (any_of(instructions(F),
               [&](const Instruction &I) { return Kinds.switchesStack(I); }))
      Found.insert(&F);
  for (size_t Next = 0; Next < Found.size(); ++Next)
    if (Found[Next]->hasFnAttribute(Attribute::AlwaysInline))
      for (User *U : Found[Next]->users())
        if (auto *Call = dyn_cast<CallBase>(U))
          Found.insert(Call->getFunction());
  return Found;
}

/// Inlined code takes its caller's side of the boundary.
void keepOutOfLine(Function &F) {
  if (!F.hasFnAttribute(Attribute::AlwaysInline))
    F.addFnAttr(Attribute::NoInline);
}

} // namespace

bool isOptedIn(const Function &F) {
  return !F.isDeclarationForLinker() && F.hasFnAttribute(OptedInAttribute);
}

void optIn(Function &F) { F.addFnAttr(OptedInAttribute); }

void optOut(Function &F) { F.removeFnAttr(OptedInAttribute); }

bool canBeCopied(const Function &F) {
  // A table of labels would lead from the copy into the original.
  return none_of(F, [](const BasicBlock &Block) {
    return isa<IndirectBrInst>(Block.getTerminator());
  });
}

Function &copyOf(Function &F, StringRef Suffix) {
  if (!canBeCopied(F))
    refuse(F, "has a computed goto, so a helper cannot share it with other "
              "callers: give the helper a function of its own");
  ValueToValueMapTy Unused;
  Function &Copy = *CloneFunction(&F, Unused);
  Copy.setName(F.getName() + Suffix);
  Copy.setLinkage(GlobalValue::InternalLinkage);
  return Copy;
}

bool onlyDescribesCode(const GlobalVariable &Variable) {
  StringRef Section = Variable.getSection();
  return Section.starts_with(".discard") || Section == "llvm.metadata" ||
         Section == "_kprobe_blacklist" ||
         Section == "_error_injection_whitelist";
}

void addCallees(FunctionSet &Functions) {
  for (size_t Next = 0; Next < Functions.size(); ++Next)
    for (Instruction &I : instructions(Functions[Next]))
      if (Function *Callee = directCallee(I); Callee && !Callee->empty())
        Functions.insert(Callee);
}

bool isOptedInCall(const Use &U) {
  auto *Call = dyn_cast<CallBase>(U.getUser());
  return Call && Call->isCallee(&U) && !Call->isMustTailCall() &&
         isOptedIn(*Call->getFunction());
}

bool escapes(const Function &F) {
  return any_of(F.uses(), [](const Use &U) {
    return !isOptedInCall(U) && !isa<BlockAddress>(U.getUser()) &&
           !isOnlyAnnotation(U.getUser());
  });
}

bool isPointedTo(const Function &F) {
  return any_of(F.uses(), [](const Use &U) {
    if (auto *Call = dyn_cast<CallBase>(U.getUser()))
      return !Call->isCallee(&U);
    if (auto *Variable = dyn_cast<GlobalVariable>(U.getUser()))
      return !onlyDescribesCode(*Variable);
    return !isa<BlockAddress>(U.getUser()) && !isOnlyAnnotation(U.getUser());
  });
}

bool hasMustTailCall(const Function &F) {
  return any_of(F, [](const BasicBlock &Block) {
    return Block.getTerminatingMustTailCall();
  });
}

SetVector<StringRef> wordsInAssembly(const Module &M) {
  auto InSymbol = [](char C) { return isAlnum(C) || C == '_'; };
  auto NextWord = [&](StringRef &Rest) {
    Rest = Rest.drop_until(InSymbol);
    StringRef Word = Rest.take_while(InSymbol);
    Rest = Rest.drop_front(Word.size());
    return Word;
  };

  SetVector<StringRef> Words;
  for (StringRef Rest = M.getModuleInlineAsm(); !Rest.empty();)
    Words.insert(NextWord(Rest));
  SmallPtrSet<const InlineAsm *, 32> Seen = {nullptr};
  for (const Function &F : M)
    for (const Instruction &I : instructions(F))
      if (const InlineAsm *Asm = assemblyOf(I); Seen.insert(Asm).second)
        for (StringRef Rest = Asm->getAsmString(); !Rest.empty();)
          Words.insert(NextWord(Rest));
  Words.remove("");
  return Words;
}

bool canSplit(const Function &F) {
  // objtool knows the kernel's noreturn functions by name.
  return !F.isVarArg() && !F.doesNotReturn() && !F.isWeakForLinker() &&
         !F.hasFnAttribute(Attribute::ReturnsTwice) && !hasMustTailCall(F);
}

bool canHaveCopyForBody(const Function &F) {
  return F.isVarArg() && !F.doesNotReturn() && !F.isWeakForLinker() &&
         !hasMustTailCall(F) && canBeCopied(F);
}

bool selectFunctions(Module &M, ModuleAnalysisManager &) {
  if (commandLineMode() == Mode::Off || runsOutsideKernel(M))
    return false;
  if (Triple(M.getTargetTriple()).getArch() != Triple::x86_64) {
    M.getContext().emitError("smap: the target must be x86-64, not '" +
                             Triple(M.getTargetTriple()).str() + "'");
    return false;
  }
  std::optional<Settings> S = Settings::load(M, ReadKnowledge::No);
  if (!S)
    return false;
  Classifier Kinds(*S);
  turnAnnotationsIntoAttributes(M);
  bool Legacy = S->TargetWorld == World::Legacy;

  FunctionSet Shared =
      Legacy ? setListedFunctionsApart(M, Kinds) : FunctionSet();
  FunctionSet StackSwitchers = findStackSwitchers(M, Kinds);

  for (Function &F : M) {
    if (F.isDeclaration() || cannotBeInstrumented(F) || Shared.contains(&F))
      continue;
    bool Unplaceable = Legacy && StackSwitchers.contains(&F);
    if (Unplaceable && !F.hasFnAttribute(Attribute::AlwaysInline))
      warn(F, "is not opted in: its assembly switches stacks");
    if (Unplaceable || F.hasFnAttribute(OptOutAttribute)) {
      keepOutOfLine(F);
    } else if (!S->MarkedOnly) {
      optIn(F);
    } else if (F.hasFnAttribute(OptInAttribute)) {
      optIn(F);
      keepOutOfLine(F);
    }
  }
  if (Legacy)
    wrapHelpersThatArePointedTo(M, Kinds);
  if (S->Survey)
    survey(M, *S);
  return true;
}

bool keepWorldsApart(Module &M, ModuleAnalysisManager &) {
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (Function *Callee = directCallee(I);
          Callee && !Callee->empty() && isOptedIn(*Callee) != isOptedIn(F))
        cast<CallBase>(I).setIsNoInline();
  return true;
}

} // namespace smaplab
