#pragma once

#include <optional>

#include "platform/remote_memory.hpp"
#include "rma/update.hpp"

namespace tutti::rma {

/// Which accumulates the network carries out.
///
/// Its atomics and a processor's do not exclude each other, so all updates of an element have to go
/// one way. The network therefore gets a type only if it has every operation for it. All integers,
/// logicals and bytes of one width count as one type, as programs and the ABIs' habits mix them.
class NetworkTypes {
 public:
  using Type = platform::RemoteMemory::Type;
  using Operation = platform::RemoteMemory::Operation;

  explicit NetworkTypes(const platform::RemoteMemory& network);

  struct Form {
    Type type;
    Operation operation;
    Count longest;  ///< In elements.
  };
  /// Nothing if the type is left to processors.
  std::optional<Form> form_of(const Recipe& recipe) const;

  /// Whether the network has the operations of a NetworkLock.
  bool has_locks() const { return has_locks_; }

  /// One bit for each of the decisions, on which all ranks have to agree.
  Count summary() const;

 private:
  bool has(Type type, std::initializer_list<Operation> operations) const;

  const platform::RemoteMemory& network_;
  std::array<bool, static_cast<std::size_t>(Type::float64) + 1> is_taken_{};
  bool has_locks_;
};

}  // namespace tutti::rma
