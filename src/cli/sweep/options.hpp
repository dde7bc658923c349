#pragma once

#include "cli/sweep/values.hpp"

namespace tutti::sweep {

/// A flag of `tutti sim` or a parameter, with the values that it takes in turn.
struct Variable {
  enum class Kind : std::uint8_t { flag, parameter, trace };

  Kind kind = Kind::flag;
  std::string name;  ///< With no dashes.
  Words values;
};

enum class Scaling : std::uint8_t { strong, weak };

/// The command line of `tutti sweep`.
struct Options {
  std::vector<int> ranks;           ///< Ascending. Empty for traces.
  std::vector<Variable> variables;  ///< The platform first, and the others as they were typed.
  Words switches;                   ///< The flags of `tutti sim` that take no value.
  Words command;                    ///< The program and its arguments, or the traces.
  bool replays = false;
  std::optional<int> repeats;
  std::optional<Scaling> scaling;
  std::string folder;
  int jobs = 1;
  bool starts_afresh = false;
  bool is_dry_run = false;
};

/// Nothing if the user asked for the help, which is then printed. Throws a CommandError.
std::optional<Options> parse_options(Arguments arguments);

}  // namespace tutti::sweep
