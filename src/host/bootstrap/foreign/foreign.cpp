#include "host/bootstrap/foreign/foreign.hpp"

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::host {
namespace {

// Not SLURM_NTASKS, which the single process of a batch script has too.
constexpr std::array size_variables{"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};
// These show a launcher, but only its server knows the size of the job.
constexpr std::array presence_variables{"PMIX_RANK", "PMIX_NAMESPACE", "PMI_RANK",
                                        "PMI_FD",    "PMI_PORT",       "OMPI_COMM_WORLD_RANK"};

[[noreturn]] void refuse(const char* variable) {
  fail(ErrorClass::other,
       "this process belongs to a job of another launcher ({}={}), which Tutti cannot join; "
       "start the program with Tutti's mpiexec",
       variable, std::getenv(variable));
}

}  // namespace

std::optional<Admission> join_foreign_launcher() {
  bool known_to_be_alone = false;
  for (const char* variable : size_variables) {
    const char* value = std::getenv(variable);
    const long size = value == nullptr ? 0 : leading_number(value);
    if (size > 1) refuse(variable);
    known_to_be_alone |= size == 1;
  }
  if (known_to_be_alone) return std::nullopt;
  for (const char* variable : presence_variables) {
    if (std::getenv(variable) != nullptr) refuse(variable);
  }
  return std::nullopt;
}

}  // namespace tutti::host
