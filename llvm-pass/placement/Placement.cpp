// SPDX-License-Identifier: MIT
// Places the flips, and records them.

#include "placement/Placement.h"
#include "placement/Binary.h"
#include "placement/Listed.h"
#include "placement/Lowering.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace smaplab {
namespace {

/// Makes a link fail, unless the pass runs in it and takes this out again.
constexpr StringLiteral LinkGuard =
    ".error \"smap: with LTO, link with --load-pass-plugin=SmapLab.so\"";

void refuseUnsupported(Function &F, Classifier &Kinds) {
  if (F.hasPersonalityFn())
    refuse(F, "uses exceptions, whose unwinding would skip the flips");
  for (BasicBlock &Block : F)
    if (CallInst *Call = Block.getTerminatingMustTailCall();
        Call &&
        is_contained({Kind::Access, Kind::Helper}, Kinds.classify(*Call)))
      refuse(F, "ends in a musttail call to a helper, so it cannot set AC "
                "before it returns");
}

void refuseContradictoryAssembly(Binary &B) {
  for (Function *F : B.Functions)
    for (Instruction &I : instructions(F))
      if (!B.inRegion(I) && B.Kinds.needsFlipInside(I))
        refuse(I, "has assembly that would need a flip inside it: split the "
                  "statement, or opt the function out");
}

/// The survey has found no other definition. If there is one, the link fails.
void strengthenSoleDefinitions(Module &M, const Settings &S) {
  for (Function &F : M)
    if (F.hasWeakAnyLinkage() && S.known(F.getName()).Sole)
      F.setLinkage(GlobalValue::ExternalLinkage);
}

void recordBinary(Binary &B) {
  for (Instruction *Open : B.RegionOpens)
    insertRecord(*Open, Record::RegionOpen);
  for (Instruction *Close : B.RegionCloses) {
    insertRecord(*Close, Record::RegionClose);
    Close->eraseFromParent();
  }
  for (Function *F : B.Functions)
    insertRecord(startOf(*F), B.EntryPoints.contains(F) ? Record::EntryPoint
                                                        : Record::Internal);
  requireLegacyWorld(B.M);
}

/// clang adds this flag to the bitcode that it writes for either kind of LTO.
bool isBitcodeForLinker(const Module &M) {
  return M.getModuleFlag("EnableSplitLTOUnit");
}

void deferToLinker(Module &M) {
  Settings::save(M);
  for (Function &F : M)
    if (isOptedIn(F))
      insertAsm(startOf(F), LinkGuard);
}

void dropLinkGuards(Module &M) {
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (const InlineAsm *Asm = assemblyOf(I);
          Asm && Asm->getAsmString() == LinkGuard)
        I.eraseFromParent();
}

} // namespace

bool placeFlips(Module &M, ModuleAnalysisManager &MAM) {
  bool InLinker = Settings::areSavedIn(M);
  if (InLinker)
    dropLinkGuards(M);
  if (none_of(M, isOptedIn))
    return InLinker;
  std::optional<Settings> S = Settings::load(M, ReadKnowledge::Yes);
  if (!S || S->Survey)
    return false;
  if (S->TargetWorld == World::Protected && !S->rearmsByClac())
    return false;
  if (!InLinker && isBitcodeForLinker(M)) {
    deferToLinker(M);
    return true;
  }

  if (S->TargetWorld == World::Protected) {
    Binary B(M, *S);
    placeAsPaper(B);
    return true;
  }

  FunctionAnalysisManager &FAM =
      MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  Classifier Kinds(*S);
  strengthenSoleDefinitions(M, *S);
  checkListedFunctions(M, Kinds);
  for (Function &F : M)
    if (isOptedIn(F)) {
      refuseUnsupported(F, Kinds);
      exposeBackEnd(F, *S, Kinds, FAM);
    }
  if (S->Scheme == Placement::Lean)
    defineWhatLeanPromises(M, *S);

  Binary B(M, *S);
  refuseContradictoryAssembly(B);
  if (S->Scheme == Placement::Lean)
    placeLean(B, FAM);
  else
    placeAsPaper(B);
  SmallVector<Flip> Reopenings;
  for (Instruction *Call : B.RegionBreakers)
    flipAfter(*Call, AC::Set, Reopenings);
  insertFlips(Reopenings, *S);
  recordBinary(B);
  return true;
}

} // namespace smaplab
