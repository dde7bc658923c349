#include "team/checker.hpp"

// NOLINTBEGIN(readability-identifier-naming): src/abi/private_calls.cpp defines them.
extern "C" {
[[gnu::weak]] int MPIR_Is_checked(MPI_Comm comm, int* flag);
[[gnu::weak]] void MPIR_Call_site(tutti::detail::Site* site);
[[gnu::weak]] void MPIR_Describe_site(const tutti::detail::Site* site, char* text,
                                      std::size_t room);
}
// NOLINTEND(readability-identifier-naming)

namespace tutti::detail {

bool is_checked(MPI_Comm comm) {
  int flag = 0;
  if (MPIR_Is_checked != nullptr) check(MPIR_Is_checked(comm, &flag));
  return flag != 0;
}

bool is_job_checked() { return is_checked(MPI_COMM_SELF); }

Site call_site() {
  Site site{};
  MPIR_Call_site(&site);
  return site;
}

std::string line_of(const Site& site) {
  std::array<char, 256> line{};
  MPIR_Describe_site(&site, line.data(), line.size());
  return line.data();
}

}  // namespace tutti::detail
