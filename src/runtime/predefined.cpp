// The predefined objects that are made on first use. Most programs use a handful of the hundred.

#include <type_traits>

#include "io/file.hpp"
#include "rma/window.hpp"
#include "runtime/environment.hpp"
#include "runtime/rank.hpp"
#include "runtime/session.hpp"

namespace tutti::runtime {
namespace {

template <class T>
Ref<const T> make(Rank& rank, std::uintptr_t row) {
  if constexpr (std::is_same_v<T, datatype::Datatype>) {
    return datatype::make_basic(static_cast<datatype::Basic>(row - 1));
  } else if constexpr (std::is_same_v<T, op::Operation>) {
    return op::make_builtin(static_cast<op::Builtin>(row - 1));
  } else if constexpr (std::is_same_v<T, comm::ErrorHandler>) {
    return make_ref<T>(static_cast<comm::ErrorHandler::Kind>(row - 1));
  } else if constexpr (std::is_same_v<T, group::Group>) {
    return group::Group::empty();
  } else if constexpr (std::is_same_v<T, comm::Info>) {
    return describe_environment(rank, rank.surroundings().command_line(), rank.world_initialized());
  } else {
    // MPI_Init makes the communicators, and the other kinds' rows are not objects.
    return nullptr;
  }
}

}  // namespace

template <class T>
T* Rank::make_predefined(std::uintptr_t row) {
  if (row == null_row) return nullptr;
  if (const Ref<const T> object = make<T>(*this, row)) registry<T>().define(row, *object);
  return registry<T>().predefined(row);
}

template comm::Communicator* Rank::make_predefined(std::uintptr_t);
template comm::ErrorHandler* Rank::make_predefined(std::uintptr_t);
template comm::Info* Rank::make_predefined(std::uintptr_t);
template comm::Keyval* Rank::make_predefined(std::uintptr_t);
template datatype::Datatype* Rank::make_predefined(std::uintptr_t);
template group::Group* Rank::make_predefined(std::uintptr_t);
template io::File* Rank::make_predefined(std::uintptr_t);
template message::MatchedMessage* Rank::make_predefined(std::uintptr_t);
template message::Request* Rank::make_predefined(std::uintptr_t);
template op::Operation* Rank::make_predefined(std::uintptr_t);
template rma::Window* Rank::make_predefined(std::uintptr_t);
template Session* Rank::make_predefined(std::uintptr_t);

}  // namespace tutti::runtime
