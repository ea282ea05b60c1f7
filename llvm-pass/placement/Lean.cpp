// SPDX-License-Identifier: MIT
// The lean placement between functions: what each function needs and leaves,
// which entry points get a thunk, and which calls go around the thunks.

#include "placement/Binary.h"
#include "placement/Cut.h"
#include "placement/Dispatch.h"
#include "placement/Placement.h"
#include "placement/Thunks.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace smaplab {
namespace {

/// What callers assume of a function that they cannot look into.
constexpr Effect BodyEffect = {AC::Clear, AC::Clear};

Knowledge knowledgeOf(const Function &F, const Settings &S) {
  return F.hasLocalLinkage() ? Knowledge() : S.known(F.getName());
}

bool isCalledByLegacyCode(const Function &F, const Settings &S) {
  return knowledgeOf(F, S).Entered || any_of(F.users(), [](const User *U) {
           auto *I = dyn_cast<Instruction>(U);
           return I && !isOptedIn(*I->getFunction());
         });
}

bool hasCopyForBody(const Function &F, const Settings &S) {
  return isOptedIn(F) && F.isVarArg() && !F.isWeakForLinker() &&
         knowledgeOf(F, S).Is == Role::Split;
}

class LeanPlacer {
public:
  LeanPlacer(Binary &B, FunctionAnalysisManager &FAM)
      : B(B), FAM(FAM), Shared(B.M, B.S) {}

  void run();

private:
  SmallVector<Function *> calleesFirst() const;
  bool isOrdinaryCall(const Use &U) const;
  bool hasOrdinaryCall(const Function &F) const;
  bool isPromisedBody(const Function &F) const;
  bool canHaveShortThunk(const Function &F) const;
  bool expectsTestedCalls(const Function &F) const;
  Effect effectOfCalling(Function &Callee);
  void routeCalls(Function &F);
  Cut cutEntryPoint(Function &F, const Steps &Needs);
  void place(Function &F);
  void split(Function &F);
  void callBodiesInOtherFiles();

  Binary &B;
  FunctionAnalysisManager &FAM;
  /// For an entry point that is split, this is its body's effect.
  DenseMap<const Function *, Effect> Effects;
  FunctionSet ToSplit;
  SharedCode Shared;
};

SmallVector<Function *> LeanPlacer::calleesFirst() const {
  SmallVector<Function *> Order;
  SmallPtrSet<Function *, 32> Seen;
  SmallVector<std::pair<Function *, inst_iterator>> Stack;
  auto Visit = [&](Function *F) {
    if (B.Functions.contains(F) && Seen.insert(F).second)
      Stack.push_back({F, inst_begin(F)});
  };
  for (Function *Root : B.Functions)
    for (Visit(Root); !Stack.empty();) {
      auto &[F, Next] = Stack.back();
      if (Next == inst_end(F))
        Order.push_back(Stack.pop_back_val().first);
      else
        Visit(directCallee(*Next++));
    }
  return Order;
}

bool LeanPlacer::isOrdinaryCall(const Use &U) const {
  return isOptedInCall(U) && !B.inRegion(*cast<Instruction>(U.getUser()));
}

bool LeanPlacer::hasOrdinaryCall(const Function &F) const {
  return any_of(F.uses(), [&](const Use &U) { return isOrdinaryCall(U); });
}

bool LeanPlacer::isPromisedBody(const Function &F) const {
  return !F.isWeakForLinker() && !F.isVarArg() && B.roleOf(F) == Role::Split;
}

bool LeanPlacer::canHaveShortThunk(const Function &F) const {
  return B.S.TestTargets && hasRoomForMark(F) &&
         F.getCallingConv() == CallingConv::C &&
         fitsInRegisters(*F.getFunctionType(), F.getAttributes());
}

bool LeanPlacer::expectsTestedCalls(const Function &F) const {
  // Start-up code runs once, which cannot repay a thunk.
  return canHaveShortThunk(F) && F.getSection() != ".init.text" &&
         (knowledgeOf(F, B.S).PointedTo || isPointedTo(F));
}

Effect LeanPlacer::effectOfCalling(Function &Callee) {
  Role R = B.roleOf(Callee);
  if (!isOptedIn(Callee) || Callee.isWeakForLinker() ||
      hasCopyForBody(Callee, B.S))
    return R == Role::Entry ? LegacyEffect : BodyEffect;

  // A callee that is not placed yet is recursive, and is now bound to this.
  bool Whole = R == Role::Entry && !canSplit(Callee);
  auto [Found, IsNew] =
      Effects.try_emplace(&Callee, Whole ? LegacyEffect : BodyEffect);
  if (IsNew && R != Role::Internal && !Whole)
    ToSplit.insert(&Callee);
  return Found->second;
}

void LeanPlacer::routeCalls(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Call = dyn_cast<CallInst>(&I);
    if (!Call || B.inRegion(I))
      continue;
    useStaticCallStandIn(*Call, B.S);
    if (Call->isIndirectCall() && hasRoomForMark(F))
      Shared.dispatch(*Call);
  }
}

Cut LeanPlacer::cutEntryPoint(Function &F, const Steps &Needs) {
  if (Needs.empty() && !hasMustTailCall(F))
    return {};
  bool Split = isPromisedBody(F) || (canSplit(F) && expectsTestedCalls(F));
  if (!Split && hasOrdinaryCall(F) && canSplit(F)) {
    Effect Natural = findCut(F, Needs, std::nullopt, B, FAM).Overall;
    Split = Natural.Needs != AC::Set || Natural.Leaves != AC::Set;
  }
  if (Split)
    ToSplit.insert(&F);
  return findCut(F, Needs, Split ? BodyEffect : LegacyEffect, B, FAM);
}

void LeanPlacer::place(Function &F) {
  Steps Needs;
  for (Instruction &I : instructions(F)) {
    Effect E = Shared.isDispatcher(directCallee(I))
                   ? BodyEffect
                   : B.effectOf(I, [&](Function &Callee) {
                       return effectOfCalling(Callee);
                     });
    if (E.Needs != AC::Any || E.Leaves != AC::Any)
      Needs[&I] = E;
  }

  Cut Best;
  if (auto Bound = Effects.find(&F); Bound != Effects.end())
    Best = findCut(F, Needs, Bound->second, B, FAM);
  else if (B.EntryPoints.contains(&F))
    Best = cutEntryPoint(F, Needs);
  else if (!Needs.empty())
    Best = findCut(
        F, Needs,
        F.hasLocalLinkage() ? std::nullopt : std::optional(BodyEffect), B, FAM);
  Effects[&F] = Best.Overall;
  insertFlips(Best.Flips, B.S);
}

void LeanPlacer::split(Function &F) {
  bool Marked = expectsTestedCalls(F);
  DirectCalls Calls = {isCalledByLegacyCode(F, B.S),
                       isPromisedBody(F) || hasOrdinaryCall(F)};
  // The stub's indirect call is only for ways in that are seldom taken.
  bool Short = Marked || (canHaveShortThunk(F) && !Calls.ToThunk);
  Function &Thunk = splitEntryPoint(F, isPromisedBody(F),
                                    [&](Use &U) { return isOrdinaryCall(U); });
  if (Short)
    Shared.shorten(Thunk, F, Marked, Calls);
  else
    flipAround(cast<CallInst>(Thunk.front().front()), AC::Clear, B.S);
  B.EntryPoints.erase(&F);
  B.EntryPoints.insert(&Thunk);
  B.Functions.insert(&Thunk);
}

void LeanPlacer::callBodiesInOtherFiles() {
  SmallVector<Function *> Callees;
  for (Function &F : B.M)
    if (!F.hasLocalLinkage() && B.roleOf(F) == Role::Split &&
        !ToSplit.contains(&F))
      Callees.push_back(&F);
  for (Function *F : Callees) {
    auto IsOrdinary = [&](Use &U) { return isOrdinaryCall(U); };
    if (hasCopyForBody(*F, B.S))
      F->replaceUsesWithIf(B.M.getFunction((F->getName() + BodySuffix).str()),
                           IsOrdinary);
    else if (isOptedIn(*F) && !F->isWeakForLinker())
      serveAsOwnBody(*F);
    else
      F->replaceUsesWithIf(&declareBody(*F), IsOrdinary);
  }
}

void LeanPlacer::run() {
  if (B.S.TestTargets) {
    if (auto Odd = find_if_not(B.Functions,
                               [](Function *F) { return hasRoomForMark(*F); });
        Odd != B.Functions.end())
      warn(**Odd, "is built with kCFI, -O0 or very long padding, so "
                  "-smap-test-targets cannot spare its indirect calls a flip");
    for (Function *F : B.Functions)
      if (!F->isWeakForLinker() && knowledgeOf(*F, B.S).Host)
        Shared.defineFor(*F);
    for (Function *F : B.Functions)
      routeCalls(*F);
  }
  for (Function *F : calleesFirst())
    place(*F);
  callBodiesInOtherFiles();
  for (Function *F : ToSplit)
    split(*F);
  B.Functions.insert(Shared.Defined.begin(), Shared.Defined.end());
}

} // namespace

void defineWhatLeanPromises(Module &M, const Settings &S) {
  defineStaticCallStandIns(M, S);
  for (Function &F : M)
    if (hasCopyForBody(F, S))
      copyOf(F, BodySuffix).setLinkage(GlobalValue::ExternalLinkage);
}

void placeLean(Binary &B, FunctionAnalysisManager &FAM) {
  LeanPlacer(B, FAM).run();
}

} // namespace smaplab
