#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "comm/error_owner.hpp"
#include "io/representation.hpp"

namespace tutti::io {

/// What a rank's files have in common: the error handler of MPI_FILE_NULL, which new files inherit,
/// and the data representations.
class Defaults final : public comm::ErrorOwner {
 public:
  /// Hears of a call that breaks the standard in a way that MPICH and Open MPI both accept.
  using Checker = std::function<void(std::string_view fault)>;

  explicit Defaults(Ref<const comm::ErrorHandler> error_handler, Checker checker = {});

  /// Returns, unless the job is checked.
  void tolerate(std::string_view fault) const {
    if (checker_) checker_(fault);
  }

  /// Null if there is none of that name.
  const Representation* find(std::string_view name) const;
  /// Fails with ErrorClass::dup_datarep if its name is taken.
  void add(Ref<const Representation> representation);

 private:
  Checker checker_;
  std::vector<Ref<const Representation>> representations_;
};

}  // namespace tutti::io
