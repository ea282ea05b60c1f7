// SPDX-License-Identifier: MIT

#include "common/Settings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

// The default lists are built in, so that the plugin is one file.
asm(R"(
  .pushsection .rodata
SmapLabHelpers:
  .incbin "lists/helpers.txt"
  .byte 0
SmapLabIndifferent:
  .incbin "lists/indifferent.txt"
  .byte 0
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const char SmapLabHelpers[];
extern "C" [[gnu::visibility("hidden")]] const char SmapLabIndifferent[];

namespace smaplab {
namespace {

cl::opt<Mode> ModeOption(
    "smap-mode", cl::desc("What the SMAP pass builds"), cl::init(Mode::Off),
    cl::values(clEnumValN(Mode::Enforce, "enforce", "direct accesses fault"),
               clEnumValN(Mode::Audit, "audit", "each access keeps its line"),
               clEnumValN(Mode::AllStac, "all-stac", "stac for every clac"),
               clEnumValN(Mode::Off, "off", "nothing")));
cl::opt<World> WorldOption(
    "smap-world",
    cl::desc("The kernel to run in (default: protected for audit, or legacy)"),
    cl::values(clEnumValN(World::Legacy, "legacy", "AC is normally set"),
               clEnumValN(World::Protected, "protected", "ordinary Linux")));
cl::opt<Placement> PlacementOption(
    "smap-placement", cl::desc("Where the flips go"),
    cl::init(Placement::Paper),
    cl::values(clEnumValN(Placement::Paper, "paper", "at every boundary"),
               clEnumValN(Placement::Lean, "lean", "only where needed")));
cl::opt<Rearm> RearmOption(
    "smap-rearm", cl::desc("What clears AC after the logger has set it"),
    cl::init(Rearm::Step),
    cl::values(clEnumValN(Rearm::Step, "step", "the logger"),
               clEnumValN(Rearm::Clac, "clac", "an inserted clac")));
cl::opt<bool> MarkedOnlyOption(
    "smap-marked-only",
    cl::desc("Opt in only the functions annotated smap_opt_in"));
cl::opt<bool> TestTargetsOption(
    "smap-test-targets",
    cl::desc("Lean: test whether an indirect call stays in opted-in code"));
cl::opt<bool>
    SurveyOption("smap-survey",
                 cl::desc("Emit facts for a knowledge file instead of code"));
cl::opt<bool> DefaultHelpersOption("smap-default-helpers", cl::init(true),
                                   cl::desc("Use the built-in helper list"));
cl::list<std::string> HelpersOption("smap-helpers", cl::value_desc("file"),
                                    cl::desc("More library helpers"));
cl::list<std::string>
    IndifferentOption("smap-indifferent", cl::value_desc("file"),
                      cl::desc("More functions that are indifferent to AC"));
cl::list<std::string>
    KnowledgeOption("smap-knowledge", cl::value_desc("file"),
                    cl::desc("Who calls the binary's global functions"));

constexpr StringLiteral SavedSettingsFlag = "smap-settings";

/// The linker parses its options before it loads a plugin, so they travel in
/// the IR, in this form.
json::Object commandLine() {
  World DefaultWorld =
      ModeOption == Mode::Audit ? World::Protected : World::Legacy;
  World ChosenWorld =
      WorldOption.getNumOccurrences() ? WorldOption.getValue() : DefaultWorld;
  return json::Object{{"mode", static_cast<int>(ModeOption.getValue())},
                      {"world", static_cast<int>(ChosenWorld)},
                      {"scheme", static_cast<int>(PlacementOption.getValue())},
                      {"rearm", static_cast<int>(RearmOption.getValue())},
                      {"marked-only", int{MarkedOnlyOption}},
                      {"test-targets", int{TestTargetsOption}},
                      {"survey", int{SurveyOption}},
                      {"default-helpers", int{DefaultHelpersOption}},
                      {"helpers", json::Array(HelpersOption)},
                      {"indifferent", json::Array(IndifferentOption)},
                      {"knowledge", json::Array(KnowledgeOption)}};
}

json::Object savedOptions(const Module &M) {
  auto *Saved = dyn_cast_or_null<MDString>(M.getModuleFlag(SavedSettingsFlag));
  if (!Saved)
    return {};
  json::Value Options = cantFail(json::parse(Saved->getString()));
  return std::move(*Options.getAsObject());
}

/// Takes a line's name and the rest of it. Returns what is wrong, if anything.
using LineReader = StringRef (*)(Settings &, StringRef Name, StringRef Rest);

StringRef readHelper(Settings &S, StringRef Name, StringRef Rest) {
  bool Keeps = Rest.equals_insensitive("keeps");
  if (!Keeps && !Rest.empty())
    return "expected one name, alone or followed by 'keeps'";
  S.Listings[Name] = Keeps ? Listing::KeepingHelper : Listing::Helper;
  return {};
}

StringRef readIndifferent(Settings &S, StringRef Name, StringRef Reason) {
  if (Reason.empty())
    return "expected a name, then the reason why it is indifferent to AC";
  S.Listings[Name] = Listing::Indifferent;
  return {};
}

StringRef readKnowledge(Settings &S, StringRef Name, StringRef Rest) {
  SmallVector<StringRef, 4> Words;
  SplitString(Rest, Words);
  Knowledge &K = S.Known[Name];
  K.Is = StringSwitch<Role>(Words.empty() ? "" : Words.front())
             .Case("internal", Role::Internal)
             .Case("entry", Role::Entry)
             .Case("split", Role::Split)
             .Default(Role::Unknown);
  if (K.Is == Role::Unknown)
    return "expected a name, then 'internal', 'entry' or 'split'";
  for (StringRef Word : drop_begin(Words)) {
    bool *Fact = StringSwitch<bool *>(Word)
                     .Case("pointed-to", &K.PointedTo)
                     .Case("entered", &K.Entered)
                     .Case("sole", &K.Sole)
                     .Case("host", &K.Host)
                     .Default(nullptr);
    if (!Fact)
      return "only 'pointed-to', 'entered', 'sole' and 'host' may follow the "
             "role";
    *Fact = true;
  }
  return {};
}

Error readList(Settings &S, StringRef File, StringRef Text, LineReader Read) {
  Text.consume_front("\xEF\xBB\xBF");
  for (unsigned Number = 1; !Text.empty(); ++Number) {
    StringRef Line;
    std::tie(Line, Text) = Text.split('\n');
    auto [Name, Rest] = getToken(Line.split('#').first);
    if (Name.empty())
      continue;
    bool IsSymbol = all_of(Name, [](char C) {
      return isAlnum(C) || StringRef("_.$").contains(C);
    });
    StringRef Problem =
        IsSymbol ? Read(S, Name, Rest.trim()) : "expected a function's name";
    if (!Problem.empty())
      return createStringError(File + ":" + Twine(Number) + ": " + Problem);
  }
  return Error::success();
}

Error readLists(Settings &S, const json::Object &Options) {
  if (Options.getInteger("default-helpers") == 1)
    cantFail(readList(S, "helpers.txt", SmapLabHelpers, readHelper));
  cantFail(readList(S, "indifferent.txt", SmapLabIndifferent, readIndifferent));

  const std::pair<StringRef, LineReader> Kinds[] = {
      {"helpers", readHelper},
      {"indifferent", readIndifferent},
      {"knowledge", readKnowledge}};
  for (auto [Kind, Read] : Kinds)
    for (const json::Value &Path : *Options.getArray(Kind)) {
      StringRef File = Path.getAsString().value_or("");
      auto Buffer = MemoryBuffer::getFile(File);
      if (!Buffer)
        return createStringError("cannot read " + File + ": " +
                                 Buffer.getError().message());
      if (Error E = readList(S, File, (*Buffer)->getBuffer(), Read))
        return E;
    }
  return Error::success();
}

} // namespace

Mode commandLineMode() { return ModeOption; }

bool Settings::areSavedIn(const Module &M) {
  return M.getModuleFlag(SavedSettingsFlag);
}

void Settings::save(Module &M) {
  std::string Text;
  raw_string_ostream(Text) << json::Value(commandLine());
  M.addModuleFlag(Module::Error, SavedSettingsFlag,
                  MDString::get(M.getContext(), Text));
}

std::optional<Settings> Settings::load(Module &M, ReadKnowledge Wanted) {
  json::Object Options =
      ModeOption == Mode::Off ? savedOptions(M) : commandLine();
  if (Options.empty())
    return std::nullopt;
  if (Wanted == ReadKnowledge::No)
    Options["knowledge"] = json::Array();

  auto Number = [&](StringRef Key) {
    return Options.getInteger(Key).value_or(0);
  };
  Settings S;
  S.BuildMode = static_cast<Mode>(Number("mode"));
  S.TargetWorld = static_cast<World>(Number("world"));
  S.Scheme = static_cast<Placement>(Number("scheme"));
  S.Rearming = static_cast<Rearm>(Number("rearm"));
  S.MarkedOnly = Number("marked-only");
  S.TestTargets = Number("test-targets");
  S.Survey = Number("survey");
  if (Error E = readLists(S, Options)) {
    M.getContext().emitError("smap: " + toString(std::move(E)));
    return std::nullopt;
  }
  return S;
}

} // namespace smaplab
