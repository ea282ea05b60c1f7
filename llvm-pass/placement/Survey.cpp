// SPDX-License-Identifier: MIT
// One file's share of the knowledge across files.

#include "common/Classifier.h"
#include "placement/Dispatch.h"
#include "placement/Placement.h"
#include "placement/Selection.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/MD5.h"

using namespace llvm;

namespace smaplab {
namespace {

/// The code that may be part of a legacy function after inlining.
FunctionSet mayEndUpLegacy(Module &M) {
  FunctionSet Functions;
  for (Function &F : M)
    if (!F.isDeclaration() && !isOptedIn(F) &&
        !F.hasAvailableExternallyLinkage())
      Functions.insert(&F);
  for (size_t Next = 0; Next < Functions.size(); ++Next)
    for (Instruction &I : instructions(Functions[Next]))
      if (Function *Callee = directCallee(I);
          Callee && !Callee->empty() &&
          !Callee->hasFnAttribute(Attribute::NoInline))
        Functions.insert(Callee);
  return Functions;
}

/// Kbuild reads structure offsets back from such a function's assembly.
bool generatesHeader(const Function &F) {
  return any_of(instructions(F), [](const Instruction &I) {
    const InlineAsm *Asm = assemblyOf(I);
    return Asm && StringRef(Asm->getAsmString()).contains(".ascii \"->");
  });
}

void dropCode(Function &F) {
  for (BasicBlock &Block : F)
    Block.dropAllReferences();
  while (!F.empty())
    F.begin()->eraseFromParent();
  Type *Result = F.getReturnType();
  ReturnInst::Create(F.getContext(),
                     Result->isVoidTy() ? nullptr
                                        : Constant::getNullValue(Result),
                     BasicBlock::Create(F.getContext(), "", &F));
  F.removeFnAttr(Attribute::NoReturn);
}

using FactWriter = function_ref<void(StringRef Fact, const Twine &Name)>;

/// What only pays in a binary as large as a kernel.
void surveyForLargeBinary(Module &M, FactWriter State) {
  Function *Host = nullptr;
  for (Function &F : M) {
    if (F.hasLocalLinkage() || F.isIntrinsic())
      continue;
    if (isPointedTo(F))
      State("points", F.getName());
    if (!isOptedIn(F) || hasMustTailCall(F))
      continue;
    if (F.hasWeakAnyLinkage() && !F.doesNotReturn() && !F.isVarArg())
      State("weak",
            F.getName() + " " + utohexstr(MD5Hash(M.getSourceFileName())));
    if (!Host && !F.isWeakForLinker())
      Host = &F;
  }
  if (!Host)
    return;
  for (GlobalVariable &Variable : M.globals())
    if (std::string Name = standInName(Variable); !Name.empty())
      State("defines", Name);
  if (!hasRoomForMark(*Host))
    return;
  State("hosts", dispatcherName(*Host) + " " + Host->getName());
  for (const ThunkShape &Shape : thunkShapes(*Host))
    State("hosts", Shape.stubName() + " " + Host->getName());
}

} // namespace

void survey(Module &M, const Settings &S) {
  std::string Facts;
  auto State = [&](StringRef Fact, const Twine &Name) {
    Facts += (".ascii \"" + Fact + " " + Name + "\\n\"\n").str();
  };

  for (StringRef Word : wordsInAssembly(M))
    State("escapes", Word);
  FunctionSet Legacy = mayEndUpLegacy(M);
  for (Function &F : M) {
    if (F.hasLocalLinkage() || F.isIntrinsic())
      continue;
    bool Defined = isOptedIn(F) && !F.isWeakForLinker() && !hasMustTailCall(F);
    if (Defined)
      State("defines", F.getName());
    if (Defined && !canSplit(F) && !(S.TestTargets && canHaveCopyForBody(F)))
      State("whole", F.getName());
    if (!Defined &&
        (any_of(F.uses(), isOptedInCall) || (S.TestTargets && isPointedTo(F))))
      State("calls", F.getName());
    bool InLegacyCode = any_of(F.users(), [&](User *U) {
      auto *I = dyn_cast<Instruction>(U);
      return I && Legacy.contains(I->getFunction());
    });
    if (escapes(F) || InLegacyCode)
      State("escapes", F.getName());
    if (InLegacyCode)
      State("enters", F.getName());
  }
  if (S.TestTargets)
    surveyForLargeBinary(M, State);
  // C can also declare a function as an array, to take its address.
  for (GlobalVariable &Variable : M.globals())
    if (Variable.isDeclaration())
      State("escapes", Variable.getName());
  // A weak alias gives way to another file's function, with all its uses.
  for (GlobalAlias &Alias : M.aliases())
    if (Alias.isWeakForLinker())
      State("escapes", Alias.getName());

  M.appendModuleInlineAsm(".pushsection .comment.smaplab_survey,\"\"\n" +
                          Facts + ".popsection");
  for (Function &F : M)
    if (!F.isDeclaration() && !generatesHeader(F))
      dropCode(F);
}

} // namespace smaplab
