#pragma once

#include "sim/light/fibers.hpp"

namespace tutti::sim {

using Main = int(int count, char** words, char** environment);

/// The program that every light rank runs.
struct Program {
  Main* main = nullptr;
  Main* construct = nullptr;  ///< Only in one that was linked with a C library before 2.34.
  std::span<char*> words;
  Executable executable;
};

// Both are null unless the scheduler is running.
[[gnu::visibility("hidden")]] extern constinit Program* program;
[[gnu::visibility("hidden")]] extern constinit Fibers* fibers;

/// False in the scheduler, before it starts and after it ends, and in the children of a rank.
inline bool is_light_rank_running() { return fibers != nullptr && fibers->running() >= 0; }

/// What a process does from its constructors to its exit.
[[noreturn]] void run_rank();

}  // namespace tutti::sim
