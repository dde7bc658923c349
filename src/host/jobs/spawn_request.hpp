#pragma once

#include "platform/other_jobs.hpp"

namespace tutti::host {

/// What a rank asks of `tutti spawned`, or of the simulator's scheduler.
struct SpawnRequest {
  /// The command that takes it, on this descriptor: a stream socket. The answers are text if the
  /// job does not start. The rank writes one more byte when the job has connected.
  static constexpr const char* command = "spawned";
  static constexpr int descriptor = 3;

  /// With the caller's working directory.
  static SpawnRequest make(std::span<const platform::SpawnedProgram> programs,
                           std::string_view port);
  /// Nothing until `bytes` holds all of it.
  static std::optional<SpawnRequest> unpack(std::string_view bytes);
  std::string pack() const;

  std::string port;
  std::string folder;
  std::vector<platform::SpawnedProgram> programs;
};

}  // namespace tutti::host
