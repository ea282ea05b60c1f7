// SPDX-License-Identifier: MIT
// A function is a graph of stretches of code, each with one state of AC. Steps
// fix the state of some. The links between stretches are then joined, hottest
// first, unless their ends disagree: Kruskal's algorithm, in O(n log n). A flip
// goes on each link that is left, so never in a loop that can do without.

#include "placement/Cut.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/IR/CFG.h"

using namespace llvm;

namespace smaplab {
namespace {

class StretchGraph {
public:
  StretchGraph(Function &F, const Steps &Needs, std::optional<Effect> Required,
               const Binary &B, const BlockFrequencyInfo &Frequencies);

  Cut solve();

private:
  struct Stretch {
    unsigned Parent;
    AC State; ///< Any, until something fixes it.
    const Instruction *Cause;
  };
  struct Link {
    unsigned From, To;
    uint64_t Frequency;
    Point Where; ///< Empty for a mere preference.
  };

  unsigned add(AC State = AC::Any, const Instruction *Cause = nullptr);
  Stretch &root(unsigned Index);
  void addBlock(BasicBlock &Block);

  const Steps &Needs;
  const Binary &B;
  const BlockFrequencyInfo &Frequencies;
  SmallVector<Stretch> Stretches;
  SmallVector<Link> Links;
  DenseMap<const BasicBlock *, unsigned> Tops;
  unsigned Entry, Exit;
};

unsigned StretchGraph::add(AC State, const Instruction *Cause) {
  unsigned Index = Stretches.size();
  Stretches.push_back({Index, State, Cause});
  return Index;
}

StretchGraph::Stretch &StretchGraph::root(unsigned Index) {
  while (Stretches[Index].Parent != Index)
    Index = Stretches[Index].Parent = Stretches[Stretches[Index].Parent].Parent;
  return Stretches[Index];
}

StretchGraph::StretchGraph(Function &F, const Steps &Needs,
                           std::optional<Effect> Required, const Binary &B,
                           const BlockFrequencyInfo &Frequencies)
    : Needs(Needs), B(B), Frequencies(Frequencies) {
  Entry = add(Required.value_or(Effect()).Needs);
  Exit = add(Required.value_or(Effect()).Leaves);
  for (BasicBlock &Block : F)
    // Nothing flips to Unknown, so nothing flips inside a manual region.
    Tops[&Block] = Block.isEntryBlock()
                       ? Entry
                       : add(B.inRegion(Block.front()) ? AC::Unknown : AC::Any);

  // Callers mostly run with AC clear. Only a need on most paths outweighs that.
  uint64_t Half = Frequencies.getEntryFreq().getFrequency() / 2;
  Links.push_back({add(AC::Clear), Entry, Half, {}});
  Links.push_back({add(AC::Clear), Exit, Half, {}});
  for (BasicBlock &Block : F)
    addBlock(Block);
}

void StretchGraph::addBlock(BasicBlock &Block) {
  BlockFrequency Frequency = Frequencies.getBlockFreq(&Block);
  unsigned Here = Tops[&Block];
  auto MoveOn = [&](unsigned Next, Instruction &Before) {
    Links.push_back({Here, Next, Frequency.getFrequency(), {&Before}});
    Here = Next;
  };

  for (Instruction &I : Block) {
    Effect E = Needs.lookup(&I);
    if (E.Needs != AC::Any)
      MoveOn(add(E.Needs, &I), I);
    if (E.Leaves != AC::Any)
      Here = add(E.Leaves, &I);
  }

  Instruction &End = *Block.getTerminator();
  if (B.inRegion(End))
    return;
  if (isa<ReturnInst>(End)) {
    Stretches[Exit].Cause = &End;
    MoveOn(Exit, End);
  } else if (End.getNumSuccessors() > 1 && !Needs.contains(&End)) {
    MoveOn(add(), End);
  }

  SmallPtrSet<BasicBlock *, 4> Seen;
  for (BasicBlock *Next : successors(&Block)) {
    if (!Seen.insert(Next).second || B.inRegion(Next->front()))
      continue;
    // Switches share their impossible default, and a flip would give it code.
    if (isa<UnreachableInst>(Next->front()))
      continue;
    BlockFrequency Taken =
        Frequency * Frequencies.getBPI()->getEdgeProbability(&Block, Next);
    // A computed goto's edges have no room for a flip.
    if (isa<IndirectBrInst>(End))
      Taken = BlockFrequency::max();
    Links.push_back({Here, Tops[Next], Taken.getFrequency(), {&End, Next}});
  }
}

Cut StretchGraph::solve() {
  // Among equals the earlier link is joined first, which leaves the flip late.
  SmallVector<const Link *> HottestFirst(make_pointer_range(Links));
  stable_sort(HottestFirst, [](const Link *A, const Link *B) {
    return A->Frequency > B->Frequency;
  });
  for (const Link *L : HottestFirst) {
    Stretch &From = root(L->From);
    Stretch &To = root(L->To);
    if (To.State == AC::Any)
      To.Parent = From.Parent;
    else if (From.State == AC::Any)
      From.Parent = To.Parent;
  }

  Cut Result;
  for (const Link &L : Links) {
    Stretch &To = root(L.To);
    if (L.Where.At && To.State != root(L.From).State && To.State != AC::Unknown)
      Result.Flips.push_back({L.Where, To.State, To.Cause});
  }
  AC Needed = root(Entry).State;
  Result.Overall = {Needed == AC::Unknown ? AC::Any : Needed, root(Exit).State};
  return Result;
}

} // namespace

Cut findCut(Function &F, const Steps &Needs, std::optional<Effect> Required,
            const Binary &B, FunctionAnalysisManager &FAM) {
  // Most functions need one state throughout, and then no frequencies.
  Effect Wanted = Required.value_or(Effect{AC::Clear, AC::Clear});
  auto Agrees = [&](AC State) {
    return State == AC::Any || State == Wanted.Needs;
  };
  if (all_of(make_second_range(Needs),
             [&](Effect E) { return Agrees(E.Needs) && Agrees(E.Leaves); }))
    return {{}, Wanted};

  return StretchGraph(F, Needs, Required, B,
                      FAM.getResult<BlockFrequencyAnalysis>(F))
      .solve();
}

} // namespace smaplab
