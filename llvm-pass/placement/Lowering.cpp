// SPDX-License-Identifier: MIT

#include "placement/Lowering.h"
#include "placement/Flips.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/EntryExitInstrumenter.h"

using namespace llvm;

namespace smaplab {
namespace {

/// Up to here the back end itself expands a copy or fill of constant size.
constexpr uint64_t LargestInlineBlock = 64;
constexpr uint64_t WordBytes = 8;

/// An intrinsic may become moves, which need AC clear, or a call. Where that
/// call would leave the binary, this decides which.
void decideLowering(MemIntrinsic &Block, StringRef Name) {
  IRBuilder<> Builder(&Block);
  auto *Length = dyn_cast<ConstantInt>(Block.getLength());
  bool Small = Length && Length->getZExtValue() <= LargestInlineBlock;
  auto *Fill = dyn_cast<MemSetInst>(&Block);
  Value *Dest = Block.getRawDest();
  Value *Source = Block.getArgOperand(1);

  if (Small && Fill) {
    Builder.CreateMemSetInline(Dest, Block.getDestAlign(), Source, Length,
                               Block.isVolatile());
  } else if (auto *Copy = dyn_cast<MemCpyInst>(&Block); Small && Copy) {
    Builder.CreateMemCpyInline(Dest, Block.getDestAlign(), Source,
                               Copy->getSourceAlign(), Length,
                               Block.isVolatile());
  } else {
    if (Fill)
      Source = Builder.CreateZExt(Source, Builder.getInt32Ty());
    FunctionCallee Library = Block.getModule()->getOrInsertFunction(
        Name, Dest->getType(), Dest->getType(), Source->getType(),
        Builder.getInt64Ty());
    Value *Size = Builder.CreateZExt(Block.getLength(), Builder.getInt64Ty());
    Builder.CreateCall(Library, {Dest, Source, Size})
        ->addFnAttr(Attribute::NoBuiltin);
  }
  Block.eraseFromParent();
}

/// By type and argument. Calls share them, or the back end might merge two
/// calls and pick the copy in a register, which the verifier cannot follow.
using ArgumentCopies = DenseMap<std::pair<Type *, unsigned>, AllocaInst *>;

/// The back end reads a by-value argument as part of the call, after the stac.
void copyByValueArguments(CallBase &Call, ArgumentCopies &Copies) {
  const DataLayout &DL = Call.getDataLayout();
  for (Use &Argument : Call.args()) {
    Type *Struct = Call.getParamByValType(Argument.getOperandNo());
    if (!Struct || isExempt(Argument, DL.getTypeAllocSize(Struct), DL))
      continue;
    IRBuilder<> Builder(&Call.getFunction()->getEntryBlock().front());
    AllocaInst *&Copy = Copies[{Struct, Argument.getOperandNo()}];
    if (!Copy)
      Copy = Builder.CreateAlloca(Struct);
    Copy->setAlignment(
        std::max(Copy->getAlign(),
                 Call.getParamAlign(Argument.getOperandNo()).valueOrOne()));
    Builder.SetInsertPoint(&Call);
    Builder.CreateMemCpyInline(Copy, Copy->getAlign(), Argument, Align(1),
                               Builder.getInt64(DL.getTypeAllocSize(Struct)));
    Argument.set(Copy);
  }
}

/// The back end moves a load from a constant table past any barrier.
void pinConstantLoad(LoadInst &Load) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Load.getPointerOperand(), Objects);
  if (Load.hasMetadata(LLVMContext::MD_invariant_load) ||
      all_of(Objects, [](const Value *Object) {
        auto *Global = dyn_cast<GlobalVariable>(Object);
        return Global && Global->isConstant();
      }))
    Load.setVolatile(true);
}

/// The back end would read the callers' frames at any point of the block.
void walkFramesInPlace(IntrinsicInst &Call) {
  uint64_t Depth = cast<ConstantInt>(Call.getArgOperand(0))->getZExtValue();
  if (Depth == 0)
    return;
  IRBuilder<> Builder(&Call);
  auto Read = [&](Value *At) {
    return Builder.CreateLoad(Builder.getPtrTy(), At, /*isVolatile=*/true);
  };
  Value *Found = Builder.CreateIntrinsic(
      Builder.getPtrTy(), Intrinsic::frameaddress, {Builder.getInt32(0)});
  while (Depth--)
    Found = Read(Found);
  if (Call.getIntrinsicID() == Intrinsic::returnaddress)
    Found = Read(Builder.CreatePtrAdd(Found, Builder.getInt64(WordBytes)));
  Call.replaceAllUsesWith(Found);
  Call.eraseFromParent();
}

/// The back end reaches an element with a variable index through the frame.
void indexVectorInPlace(Instruction &I) {
  Value *Vector = I.getOperand(0),
        *Index = I.getOperand(I.getNumOperands() - 1);
  auto *Type = cast<FixedVectorType>(Vector->getType());
  if (isa<Constant>(Index) ||
      !I.getDataLayout().typeSizeEqualsStoreSize(Type->getElementType()))
    return;
  IRBuilder<> Builder(&I.getFunction()->getEntryBlock().front());
  Value *Copy = Builder.CreateAlloca(Type);
  Builder.SetInsertPoint(&I);
  Builder.CreateStore(Vector, Copy);
  Index =
      Builder.CreateURem(Builder.CreateZExtOrTrunc(Index, Builder.getInt64Ty()),
                         Builder.getInt64(Type->getNumElements()));
  Value *Element = Builder.CreateGEP(Type->getElementType(), Copy, Index);
  bool Inserts = isa<InsertElementInst>(I);
  if (Inserts)
    Builder.CreateStore(I.getOperand(1), Element, /*isVolatile=*/true);
  I.replaceAllUsesWith(Builder.CreateLoad(I.getType(), Inserts ? Copy : Element,
                                          /*isVolatile=*/true));
  I.eraseFromParent();
}

/// Nothing shows who jumps to a label whose address the function gives away.
void markLandings(Function &F) {
  for (BasicBlock &Block : F)
    if (Block.hasAddressTaken() &&
        none_of(predecessors(&Block), [](const BasicBlock *From) {
          return isa<IndirectBrInst>(From->getTerminator()) &&
                 (From->isEntryBlock() || !pred_empty(From));
        }))
      insertAsm(*Block.getFirstInsertionPt(), LandingMarker);
}

bool isAtomicByLibrary(const Instruction &I) {
  std::optional<MemoryLocation> Place = MemoryLocation::getOrNone(&I);
  if (!I.isAtomic() || !Place)
    return false;
  uint64_t Size = Place->Size.getValue();
  Align Aligned = isa<AtomicRMWInst>(I) ? cast<AtomicRMWInst>(I).getAlign()
                  : isa<AtomicCmpXchgInst>(I)
                      ? cast<AtomicCmpXchgInst>(I).getAlign()
                      : getLoadStoreAlignment(const_cast<Instruction *>(&I));
  return Aligned.value() < Size ||
         Size > WordBytes * (hasFeature(*I.getFunction(), "+cx16") ? 2 : 1);
}

bool hasHardwareFor(const Type &Real, const Function &F) {
  if (hasFeature(F, "+soft-float") ||
      F.getFnAttribute("use-soft-float").getValueAsBool())
    return false;
  if (Real.isX86_FP80Ty())
    return !hasFeature(F, "-x87");
  return (Real.isFloatTy() || Real.isDoubleTy()) &&
         !(hasFeature(F, "-x87") && hasFeature(F, "-sse2"));
}

bool isArithmeticByLibrary(const Instruction &I) {
  auto *Call = dyn_cast<IntrinsicInst>(&I);
  if (!Call && (isa<BitCastInst>(I) ||
                !isa<BinaryOperator, CastInst, FCmpInst, AtomicRMWInst>(I)))
    return false;
  SmallVector<const Type *, 4> Types = {I.getType()->getScalarType()};
  for (const Value *Operand : I.operands())
    Types.push_back(Operand->getType()->getScalarType());
  if (none_of(Types, [](const Type *T) { return T->isFloatingPointTy(); }))
    return false;

  if (Call) {
    Intrinsic::ID ID = Call->getIntrinsicID();
    if (Call->getCalledFunction()->isTargetIntrinsic() ||
        is_contained({Intrinsic::fabs, Intrinsic::copysign,
                      Intrinsic::is_fpclass, Intrinsic::is_constant},
                     ID))
      return false;
    if (ID != Intrinsic::sqrt && ID != Intrinsic::fmuladd)
      return true;
  }
  return I.getOpcode() == Instruction::FRem ||
         any_of(Types, [&](const Type *T) {
           return T->isFloatingPointTy()
                      ? !hasHardwareFor(*T, *I.getFunction())
                      : T->getScalarSizeInBits() > 8 * WordBytes;
         });
}

/// The back end stores a result that has no registers through a hidden pointer.
bool returnsInRegisters(const Function &F) {
  Type *Result = F.getReturnType();
  if (!Result->isSized())
    return true;
  uint64_t Size = F.getDataLayout().getTypeStoreSize(Result);
  auto *Vector = dyn_cast<FixedVectorType>(Result);
  if (Vector && !hasFeature(F, "-sse2"))
    return Size <= 8 * WordBytes;
  if (Vector && Vector->getNumElements() > 2)
    return false;
  return Size <= 3 * WordBytes ||
         (Result->isStructTy() && Result->getStructNumElements() == 2 &&
          Result->getStructElementType(0)->isX86_FP80Ty());
}

void refuseHiddenCall(const Instruction &I) {
  if (isAtomicByLibrary(I))
    refuse(I, "has a wide or misaligned atomic, which would become a library "
              "call with AC clear: opt the function out");
  else if (isArithmeticByLibrary(I))
    refuse(I, "has floating point that may become a library call with AC "
              "clear: opt the function out");
  else if (auto *Call = dyn_cast<IntrinsicInst>(&I);
           Call && Call->getIntrinsicID() == Intrinsic::eh_sjlj_longjmp)
    refuse(I, "has a __builtin_longjmp, which may land in legacy code with AC "
              "clear: opt the function out");
}

void exposeCall(CallBase &Call, const Settings &S, Classifier &Kinds,
                ArgumentCopies &Copies) {
  if (StringRef Name = libraryNameOf(Call); !Name.empty()) {
    if (S.listing(Name) != Listing::KeepingHelper ||
        isExemptBlockOperation(Call))
      decideLowering(cast<MemIntrinsic>(Call), Name);
  } else if (is_contained({Intrinsic::returnaddress, Intrinsic::frameaddress},
                          Call.getIntrinsicID())) {
    walkFramesInPlace(cast<IntrinsicInst>(Call));
  } else if (!Call.isMustTailCall()) {
    copyByValueArguments(Call, Copies);
    // An imported memcmp could otherwise be expanded behind its stac.
    if (Kinds.classify(Call) == Kind::DirectCall)
      Call.addFnAttr(Attribute::NoBuiltin);
  }
}

} // namespace

void exposeBackEnd(Function &F, const Settings &S, Classifier &Kinds,
                   FunctionAnalysisManager &FAM) {
  EntryExitInstrumenterPass(/*PostInlining=*/true).run(F, FAM); // -pg
  if (!returnsInRegisters(F))
    refuse(F, "returns a value that the back end would store after the last "
              "flip: return it through a pointer");
  markLandings(F);
  ArgumentCopies Copies;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    refuseHiddenCall(I);
    if (auto *Load = dyn_cast<LoadInst>(&I);
        Load && Kinds.classify(I) == Kind::Access)
      pinConstantLoad(*Load);
    if (auto *Call = dyn_cast<CallBase>(&I); Call && !Call->isInlineAsm())
      exposeCall(*Call, S, Kinds, Copies);
    else if (isa<ExtractElementInst, InsertElementInst>(I))
      indexVectorInPlace(I);
  }
}

} // namespace smaplab
