#pragma once

#include <exception>
#include <stdexcept>
#include <vector>

namespace tutti {

/// Misuse of a team. If an operation is refused, all its roles get one with the same message.
class TeamError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Everything that went wrong in a `finish` scope.
class FinishError : public TeamError {
 public:
  explicit FinishError(std::vector<std::exception_ptr> errors);

  /// What the body threw, if anything, and then the operations' errors in the order of their calls.
  const std::vector<std::exception_ptr>& errors() const { return errors_; }

 private:
  std::vector<std::exception_ptr> errors_;
};

}  // namespace tutti
