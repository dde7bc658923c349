#pragma once

#include "platform/other_jobs.hpp"

namespace tutti::host {

/// The part of OtherJobs that real and simulated ranks have in common.
class UserSockets : public platform::OtherJobs {
 public:
  std::size_t write_to_socket(int socket, std::span<const std::byte> bytes) final;
  std::size_t read_from_socket(int socket, std::span<std::byte> bytes) final;
};

}  // namespace tutti::host
