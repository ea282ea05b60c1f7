// SPDX-License-Identifier: MIT

#include "trace/Padding.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace smaplab::trace {
namespace {

constexpr bool ClangZeroesPadding = LLVM_VERSION_MAJOR >= 20;

std::pair<unsigned, unsigned> lineAndColumn(const Instruction &I) {
  const DebugLoc &At = I.getDebugLoc();
  return At ? std::pair(At.getLine(), At.getCol()) : std::pair(0U, 0U);
}

/// A union's member, or a first bit-field, is stored at the record's address.
bool reachesMember(const Instruction &Use, const Value &Record) {
  if (auto *Access = dyn_cast<GetElementPtrInst>(&Use))
    return Access->getSourceElementType()->isAggregateType();
  auto *Store = dyn_cast<StoreInst>(&Use);
  return Store && Store->getPointerOperand() == &Record;
}

/// Whether \p Use belongs to an initialiser that opens where \p Fill stands.
bool isInSameInitialiser(const Instruction &Use, const Value &Record,
                         const MemSetInst &Fill) {
  if (lineAndColumn(Use) == lineAndColumn(Fill))
    return reachesMember(Use, Record);
  // A union's member with braces of its own: later in the text, but run first.
  return lineAndColumn(Use) > lineAndColumn(Fill) &&
         Use.getParent() == Fill.getParent() && Use.comesBefore(&Fill);
}

/// Nothing marks such a memset but its place: it and its address both stand at
/// the initialiser's brace. So do those in a macro, but with no member beside.
bool zeroesPadding(const MemSetInst &Fill) {
  auto *Address = dyn_cast<GetElementPtrInst>(Fill.getRawDest());
  if (!Address || !Address->getSourceElementType()->isIntegerTy(8) ||
      !Address->hasAllConstantIndices() || !isa<Constant>(Fill.getLength()) ||
      !Fill.getDebugLoc() || lineAndColumn(Fill) != lineAndColumn(*Address))
    return false;
  const Value &Record = *Address->getPointerOperand();
  return any_of(Record.users(), [&](const User *U) {
    auto *Use = dyn_cast<Instruction>(U);
    return Use && isInSameInitialiser(*Use, Record, Fill);
  });
}

} // namespace

void leavePaddingUnwritten(Function &F) {
  if (!ClangZeroesPadding)
    return;
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (auto *Fill = dyn_cast<MemSetInst>(&I); Fill && zeroesPadding(*Fill))
      Fill->eraseFromParent();
}

} // namespace smaplab::trace
