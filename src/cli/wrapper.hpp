#pragma once

#include "cli/command.hpp"

namespace tutti::cli {

struct Compiler {
  const char* variable;  ///< Names another command.
  const char* command;
  bool links_teams;  ///< An archive, from which a program that has no teams takes nothing.
};

inline constexpr Compiler c_compiler{"TUTTI_CC", "cc", false};
inline constexpr Compiler cxx_compiler{"TUTTI_CXX", "c++", true};

/// mpicc and mpicxx: becomes the compiler, with the flags for Tutti added. Returns only if an
/// argument such as -show asks for the flags instead.
int wrap_compiler(const Compiler& compiler, Arguments arguments);

}  // namespace tutti::cli
