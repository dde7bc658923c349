#pragma once

#include "profile/profile.hpp"
#include "profile/request.hpp"
#include "profile/result_file.hpp"

namespace tutti::profile {

/// The files that the user asked for.
class Outputs {
 public:
  /// Throws a CommandError if one cannot be written.
  explicit Outputs(const Request& request);

  struct Result {
    int status = 0;                     ///< The job's, or 1 if only a file failed.
    std::vector<std::string> messages;  ///< For the user.
  };
  /// The others are still written if one fails.
  Result write(JobFacts job, std::vector<HostRecord> hosts) const;

 private:
  void write_profile(JobFacts job, std::vector<HostRecord> hosts, Result& result) const;
  void write_record(std::size_t job_size, std::vector<HostRecord>& hosts, Result& result) const;

  std::optional<ResultFile> page_;
  std::optional<ResultFile> trace_;
  std::optional<ResultFile> record_;
};

}  // namespace tutti::profile
