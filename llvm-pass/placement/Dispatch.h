// SPDX-License-Identifier: MIT
// Lean in a binary where most calls stay inside: short thunks, and the ways by
// which an indirect or static call reaches a body without a flip.

#ifndef SMAPLAB_PLACEMENT_DISPATCH_H
#define SMAPLAB_PLACEMENT_DISPATCH_H

#include "placement/Selection.h"

#include "llvm/IR/Instructions.h"

namespace smaplab {

/// The bytes of a short thunk that depend on the compiler's flags:
///
///   f:       endbr64                     Landing
///            nopl DISTANCE(%rax)         the mark, if anything points to f
///            call __smap_enter
///            ret, and the body's padding Gap
///   f.body:
struct ThunkShape {
  ThunkShape(const llvm::Function &F, unsigned BodyPadding);

  /// From the start of a marked thunk to its body.
  unsigned distance() const;
  /// Clears AC, calls the body that follows its caller, and sets AC.
  std::string stubName() const;

  llvm::StringRef Return;
  unsigned Landing, Gap;
};

/// The shapes that \p F's flags allow: a body without call padding, and then,
/// if the flags ask for any, one with it.
llvm::SmallVector<ThunkShape, 2> thunkShapes(const llvm::Function &F);

/// Makes an indirect call, with AC clear before and after: straight to the
/// body behind a marked thunk, or else between flips.
std::string dispatcherName(const llvm::Function &F);

/// Call padding serves only direct calls, so only what has one keeps it.
struct DirectCalls {
  bool ToThunk, ToBody;
};

/// Whether \p F can have a short thunk, and its calls can be dispatched.
bool hasRoomForMark(const llvm::Function &F);

/// Whether a call passes only integers and pointers, none of them on the stack.
bool fitsInRegisters(const llvm::FunctionType &Type,
                     const llvm::AttributeList &Attributes);

/// The stubs and dispatchers that a file uses. A survey picks one file to hold
/// them for the whole binary.
class SharedCode {
public:
  SharedCode(llvm::Module &M, const Settings &S) : M(M), S(S) {}

  void defineFor(llvm::Function &Host);
  void shorten(llvm::Function &Thunk, llvm::Function &Body, bool Marked,
               DirectCalls Calls);
  /// Sends \p Call through the dispatcher, if it is indirect and suits it.
  void dispatch(llvm::CallInst &Call);
  bool isDispatcher(const llvm::Function *F) const {
    return Dispatchers.contains(F);
  }

  FunctionSet Defined;

private:
  llvm::Function &find(llvm::StringRef Name, llvm::FunctionType *Type,
                       llvm::Function &User, bool Hosting,
                       llvm::function_ref<void(llvm::Function &)> Fill);
  llvm::Function &stub(llvm::Function &User, const ThunkShape &Shape,
                       bool Hosting = false);
  llvm::Function &dispatcher(llvm::Function &User, bool Hosting = false);

  llvm::Module &M;
  const Settings &S;
  llvm::SmallPtrSet<const llvm::Function *, 2> Dispatchers;
};

/// The name of the function that stands in for the static call with this key.
/// Empty if \p Key is none, or another file defines it.
std::string standInName(const llvm::GlobalVariable &Key);

/// Defines the stand-ins that a survey has promised. One compares its key with
/// the targets that this file gives it, and calls a match directly.
void defineStaticCallStandIns(llvm::Module &M, const Settings &S);

/// Sends \p Call to its stand-in, if it is a static call that has one.
void useStaticCallStandIn(llvm::CallInst &Call, const Settings &S);

} // namespace smaplab

#endif
