// SPDX-License-Identifier: MIT
// The options, and the lists that they name.

#ifndef SMAPLAB_COMMON_SETTINGS_H
#define SMAPLAB_COMMON_SETTINGS_H

#include "llvm/ADT/StringMap.h"

#include <optional>

namespace llvm {
class Module;
} // namespace llvm

namespace smaplab {

enum class Mode { Off, Enforce, Audit, AllStac };
enum class World { Legacy, Protected };
enum class Placement { Paper, Lean };
enum class Rearm { Step, Clac };

/// What the helper and indifferent lists say about a function.
enum class Listing { None, Helper, KeepingHelper, Indifferent };

/// What the knowledge file says about an opted-in function with a global name.
enum class Role {
  Unknown,
  Internal, ///< Only opted-in code calls it.
  Entry,    ///< Legacy code may call it.
  Split,    ///< Likewise, and under lean it has a body for opted-in callers.
};

struct Knowledge {
  Role Is = Role::Unknown;
  bool PointedTo = false; ///< Some file takes its address.
  bool Entered = false;   ///< The binary's own legacy code calls it.
  bool Sole = false;      ///< It is weak, but nothing can replace it.
  bool Host = false;      ///< Its file holds the code that all files share.
};

/// A kernel's knowledge is long enough to slow the compiling of a small file.
enum class ReadKnowledge : bool { No, Yes };

class Settings {
public:
  /// From the command line or, in the linker, from what save() left in \p M.
  /// Empty if the pass is off, or after reporting a list that is wrong.
  static std::optional<Settings> load(llvm::Module &M, ReadKnowledge Wanted);
  static void save(llvm::Module &M);
  static bool areSavedIn(const llvm::Module &M);

  Listing listing(llvm::StringRef Name) const { return Listings.lookup(Name); }
  Knowledge known(llvm::StringRef Name) const { return Known.lookup(Name); }
  Role role(llvm::StringRef Name) const { return known(Name).Is; }
  bool rearmsByClac() const {
    return BuildMode == Mode::Audit && Rearming == Rearm::Clac;
  }

  Mode BuildMode = Mode::Off;
  World TargetWorld = World::Legacy;
  Placement Scheme = Placement::Paper;
  Rearm Rearming = Rearm::Step;
  bool MarkedOnly = false;
  bool TestTargets = false;
  bool Survey = false;

  llvm::StringMap<Listing> Listings;
  llvm::StringMap<Knowledge> Known;
};

Mode commandLineMode();

} // namespace smaplab

#endif
